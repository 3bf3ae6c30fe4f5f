from docs.generators import PAGES

for path, render in PAGES.items():
    path.write_text(render(), encoding="utf-8")
