# Fails a pull request that makes a score worse. Copy it to .github/workflows/ in a project whose requirements.txt
# installs membench, and which has committed `membench export baseline`. docs/guides/daily.md explains it.
name: membench gate
on:
  pull_request:
  push:
    branches: [main]  # a pull request can read the caches that main has saved
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: pip install -r requirements.txt
      - name: Restore the call cache
        uses: actions/cache/restore@v4
        with:
          path: data/cache
          key: membench-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: membench-
      - run: membench restore baseline
      # A run that leaves gaps exits with 1. The gate then says what it can and cannot tell.
      - run: membench run --split tuning --max-cost 5
        continue-on-error: true
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      - name: Save the call cache, also if the run failed
        if: always()
        uses: actions/cache/save@v4
        with:
          path: data/cache
          key: membench-${{ github.run_id }}-${{ github.run_attempt }}
      - run: membench gate baseline --max-tokens-rise 10 --markdown gate.md --junit gate.xml
      - name: Show the table
        if: ${{ !cancelled() && hashFiles('gate.md') != '' }}
        run: cat gate.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: gate
          path: gate.*
