-- Finds the events of a rare type without reading all the others.
create index events_type on tillproof.events (type, received_at);

-- The queue as a worker saw it, once a minute for a week.
create table tillproof.samples (
    at      timestamptz primary key,
    pending integer not null,
    oldest  interval not null
);
