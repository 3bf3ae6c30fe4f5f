"""Plain RAG: embed every item, and recall those nearest to the question."""


class PlainRag:
    def __init__(self, harness, embedder="sentence-transformers/all-MiniLM-L6-v2"):
        self.harness = harness
        self.embedder = embedder

    def reset(self):
        self.items = []
        self.vectors = None

    def ingest(self, items):
        self.items = items
        self.vectors = self.harness.embed([item.text for item in items], self.embedder)

    def query(self, question, budget):
        if not self.items:
            return []
        cosines = self.vectors @ self.harness.embed([question], self.embedder, query=True)[0]
        # Best first. membench keeps as many as fit the budget.
        return [self.items[position] for position in (-cosines).argsort(kind="stable")]
