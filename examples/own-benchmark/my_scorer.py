import re


class SameNumber:
    def __init__(self, tolerance=0):
        self.tolerance = tolerance

    def score(self, reply, answers):
        numbers = [float(number) for number in re.findall(r"\d+(?:\.\d+)?", reply)]
        near = any(abs(number - float(gold)) <= self.tolerance for number in numbers[-1:] for gold in answers)
        return {"same_number": near, "gave_number": bool(numbers)}
