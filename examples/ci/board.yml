# Checks the bundles of a pull request, and publishes the board when it is merged. Copy it to .github/workflows/ in a
# repository that has a folder for each bundle in bundles/, and a requirements.txt that installs membench.
# docs/guides/publishing.md explains it.
name: membench board
on:
  pull_request:
    types: [opened, synchronize, reopened, labeled]
  push:
    branches: [main]
permissions:
  contents: read
jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2  # a pull request is checked out as a merge, whose first parent is its base
          persist-credentials: false
      - name: A pull request adds or replaces one bundle, and nothing else
        if: github.event_name == 'pull_request' && !contains(github.event.pull_request.labels.*.name, 'maintenance')
        run: |
          changed=$(git diff --no-renames --name-only -z HEAD^ HEAD | cut -z -d/ -f1-2 | sort -zu | tr '\0' ' ')
          if ! [[ $changed =~ ^bundles/[A-Za-z0-9._-]+\ $ && -f ${changed% }/bundle.json ]]; then
            echo "Change one bundle in bundles/, and name its folder with letters, digits, '.', '_' and '-'." >&2
            exit 1
          fi
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: pip install -r requirements.txt
      - run: membench board bundles/*/ --out site
      - uses: actions/upload-pages-artifact@v3
        with:
          path: site
  publish:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v4
