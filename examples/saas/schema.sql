create table if not exists users (
    id         text primary key,
    customer   text unique,                 -- at Stripe; null until the first purchase
    credits    bigint not null default 0,   -- negative after a refund of credits that were spent
    paid_until timestamptz,                 -- null without an active subscription
    features   text[] not null default '{}'
);
