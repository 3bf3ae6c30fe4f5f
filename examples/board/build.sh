#!/usr/bin/env bash
# Builds the example board in OUT/site: build.sh OUT [FLAGS OF `membench run` FOR OUR SYSTEMS]
set -euo pipefail
: "${MEMBENCH_MIRROR:?must name the folder that holds published/; see examples/board/README.md}"
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1/projects"
cd "$1"
shift
rm -rf bundles

# A copy keeps the locks and the ledger of examples/locomo, so its looks are all counted.
[ -d projects/baselines ] || cp -R "$here/../locomo" projects/baselines
MEMBENCH_PROJECT=projects/baselines membench run "$@"
MEMBENCH_PROJECT=projects/baselines membench export bundles/baselines

for config in "$here"/*.yaml; do
    name=$(basename "$config" .yaml)
    mkdir -p "projects/$name"
    cp "$config" "projects/$name/membench.yaml"
    ln -sfn "$MEMBENCH_MIRROR" "projects/$name/mirror"
    MEMBENCH_PROJECT="projects/$name" membench run
    MEMBENCH_PROJECT="projects/$name" membench export "bundles/$name"
done

membench board bundles/*/ --out site --title "LoCoMo: an example board"
