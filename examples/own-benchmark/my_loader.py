import re


class Tickets:
    def __init__(self, path, question_type="support"):
        self.path, self.question_type = path, question_type

    def load(self):
        for block in re.split(r"\n\s*\n", self.path.read_text(encoding="utf-8-sig").strip()):
            title, *lines = map(str.strip, block.splitlines())
            history, questions = [], []
            for line in lines:
                if asked := re.fullmatch(r"\? (.+) = (.+) @ (\d+)", line):
                    question = {"question": asked[1], "answer": asked[2], "evidence": [asked[3]]}
                    questions.append({**question, "question_type": self.question_type})
                elif said := re.fullmatch(r"(\S+) (\w+): (.+)", line):
                    history.append({"id": len(history) + 1, "date": said[1], "speaker": said[2], "text": said[3]})
                else:
                    raise ValueError(f"{title} has a line that is no message and no question: {line}")
            yield {"id": title.removeprefix("ticket "), "history": history, "questions": questions}
