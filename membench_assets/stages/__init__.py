"""The work of each stage, on plain objects. Nothing here knows of assets or of Dagster.

    ingest.Ingesting.ingest     histories -> memories
    recall.Recalling.recall     memories  -> recalls
    evidence.grade_evidence     recalls   -> grades
    answer.answer_questions     recalls   -> answers
    grade.Grader.grade          answers   -> grades

`chain.run_stages` calls them in turn, for a caller that stores nothing between them.
"""
