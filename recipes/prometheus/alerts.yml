# Every replica reports the same queue, hence max. With several apps or
# environments in one Prometheus, add a selector such as {job="shop"}.
groups:
  - name: tillproof
    rules:
      - alert: TillproofWorkIsLate
        expr: max(tillproof_work_oldest_seconds) > 900
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Somebody may have paid and got nothing. Run tillproof status.

      - alert: TillproofWorkIsParked
        expr: max(tillproof_work_parked) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: Work waits for a person. Run tillproof status, then replay or dismiss it.

      - alert: TillproofOutboxIsLate
        expr: max(tillproof_outbox_oldest_seconds) > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A message cannot be sent, and is parked when its key window closes.

      # Set this above your longest normal gap between events. The series is
      # absent if no webhook has ever arrived, or the app or its database is down.
      - alert: TillproofIsSilent
        expr: max(tillproof_silence_seconds) > 21600 or absent(tillproof_silence_seconds)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No webhook is being stored. Run tillproof doctor.
