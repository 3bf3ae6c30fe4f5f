-- The views are the public interface; see docs/reference/report.md.
-- Raise the version when a column changes its meaning.
create view about as select 1 as version;

create view leaderboard as select * rename ("group" as slice) from stored.leaderboard;
comment on view leaderboard is 'One figure for each system, reader, judge, metric and slice, with its interval and n.';

create view questions as from stored.questions;
comment on view questions is 'Each question with its gold. The text of held-out questions is null.';

create view recalls as
select r.*, q.case_id, q.question_type, q.headline, q.question
from stored.recalls r join stored.questions q using (benchmark, split, question_id);
comment on view recalls is 'What each system recalled for each question, and how much of the evidence that held.';

create view passages as
select * exclude (evidence), coalesce(list_contains(evidence, item), false) as is_evidence
from (
    select benchmark, split, question_id, round, system, evidence,
        generate_subscripts(items, 1) as rank, unnest(items) as item, attempt
    from stored.recalls join stored.questions using (benchmark, split, question_id)
);
comment on view passages is 'Each recalled passage, by rank from 1. item is its position in the history.';

create view answers as
select a.*, q.case_id, q.question_type, q.headline, q.question, q.gold
from stored.answers a join stored.questions q using (benchmark, split, question_id);
comment on view answers is 'Each reader''s answer to each question, with what it took.';

create view grades as
select g.*, a.case_id, a.question_type, a.headline, a.question, a.gold, a.hypothesis
from stored.grades g join answers a
    on (g.benchmark, g.split, g.question_id, g.system, g.reader) = (a.benchmark, a.split, a.question_id, a.system, a.reader)
    and g.round is not distinct from a.round and g.attempt = a.attempt;
comment on view grades is 'Each judge''s grade of each answer, and the cause of each wrong one.';
