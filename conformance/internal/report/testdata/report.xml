<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="tillproof" tests="6" failures="2" errors="0" skipped="2" time="4.321">
    <properties>
      <property name="seed" value="7"></property>
    </properties>
    <testcase name="baseline" classname="tillproof"></testcase>
    <testcase name="duplicate-delivery" classname="tillproof">
      <failure message="One purchase was granted twice.">One purchase was granted twice.&#xA;Trial: two deliveries overlap&#xA;&#xA;   1. buyer → Stripe    pays for price_pack&#xA;   2. Stripe → app 1    checkout.session.completed ⇒ 200&#xA;   3. app 1 → database  select true from events where id = $1&#xA;                        fault: the reply is held until the other delivery ends&#xA;   4. Stripe → app 2    checkout.session.completed ⇒ 200&#xA;   5. app 2 → database  update accounts set credits = credits + $2, updated_at = now(), version =&#xA;                        version + 1 where id = $1 returning credits&#xA;   6. app 1             wakes&#xA;&#xA;  Expected  credits 500&#xA;  Found     credits 1000&#xA;  Seen      3 of 9 trials ended wrong; this is the shortest. It did not repeat when run alone, so it&#xA;            depends on timing; the wrong state was real.&#xA;  Usual fix Record the purchase and grant it in one transaction.&#xA;  Repeat    tillproof check --only duplicate-delivery --seed 7&#xA;&#xA;The seed replays tillproof&#39;s schedule, not the app&#39;s own threads.</failure>
    </testcase>
    <testcase name="crash-recovery" classname="tillproof"></testcase>
    <testcase name="refunds" classname="tillproof">
      <failure message="The balance followed the policy. (it passes now: take it out of known_failing)">The balance followed the policy. (it passes now: take it out of known_failing)</failure>
    </testcase>
    <testcase name="disputes" classname="tillproof">
      <skipped message="Add policy.disputes. (skip: settled by support)">Add policy.disputes. (skip: settled by support)</skipped>
    </testcase>
    <testcase name="api-versions" classname="tillproof">
      <skipped message="Add stripe.also_versions.">Add stripe.also_versions.</skipped>
    </testcase>
  </testsuite>
</testsuites>
