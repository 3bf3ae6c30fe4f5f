"""Pages in Chromium, and what a reader would find cut off in them."""

from contextlib import contextmanager

PHONE, LAPTOP, PAPER = 360, 1024, 700  # pixels across

_CUT_OFF = """() => {
  document.querySelectorAll("details.table").forEach((one) => (one.open = true));
  const width = document.documentElement.clientWidth;
  const sticksOut = (one, right) => {
    const box = one.getBoundingClientRect();
    return box.width > 0 && (box.left < -1 || box.right > right + 1);
  };
  const all = (selector) => [...document.querySelectorAll(selector)];
  return [
    ...all("th, td, figure svg, figure text, select, pre").filter((one) => sticksOut(one, width)),
    ...all(".grid").filter((one) => one.scrollWidth > one.clientWidth + 1),
    ...all("figure text").filter((one) => one.textContent.includes("\\u2026")),
  ].map((one) => `${one.tagName}: ${one.textContent.slice(0, 60)}`);
}"""


@contextmanager
def browsing(chromium):
    """Gives a function that opens a file offline. Any error on a page, or any request, fails the test."""
    context, problems = chromium.new_context(offline=True), []
    context.on("weberror", lambda error: problems.append(error.error))
    context.on("console", lambda message: message.type == "error" and problems.append(message.text))
    context.on("request", lambda request: request.url.startswith(("file:", "blob:")) or problems.append(request.url))

    def visit(path, address="", **media):
        page = context.new_page()
        page.emulate_media(**media)
        page.goto(path.as_uri() + address)
        if page.locator("script").count():
            page.wait_for_selector("body[data-drawn]")
        return page

    try:
        yield visit
    finally:
        context.close()
    assert problems == []


def cut_off(page, width, media="screen"):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(media=media)
    return page.evaluate(_CUT_OFF)


def cells(table):
    return [[cell.strip() for cell in row.locator("td").all_text_contents()] for row in table.locator("tbody tr").all()]


def listed(page):
    return [text.split()[0] for text in page.locator(".question > summary small").all_inner_texts()]
