groups:
  - name: stainqc
    rules:
      - alert: StainQCDown
        expr: up{job="stainqc"} == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: stainqc does not answer, or refuses Prometheus's password. Read its log.

      - alert: StainQCDatabaseDown
        expr: stainqc_database_up == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: The database does not answer. Slides wait until it does.

      - alert: StainQCUnhealthy
        expr: stainqc_healthy == 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: Something holds slides up. /healthz says what.

      - alert: StainQCMessagesUnsent
        expr: stainqc_notifications_pending > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} notifications are not sent. Check their receiver."

      # One slide may take the default deadline of 10 minutes, so the queue is given 15.
      # Slides that are still being copied do not count.
      - alert: StainQCQueueStalled
        expr: |
          sum without (source, state, verdict) (stainqc_slides{state=~"queued|running"}) > 0
          and ignoring (task) increase(stainqc_job_seconds_count{task="judge"}[15m]) == 0
        for: 15m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value }} slides wait, and none has been judged lately. Run stainqc status."

      - alert: StainQCInboxLost
        expr: stainqc_inbox_available == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: The inbox {{ $labels.source }} cannot be read. Check its mount.

      - alert: StainQCDestinationDown
        expr: stainqc_destination_up == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: The destination {{ $labels.destination }} takes no slides. Run stainqc status.

      # This also catches a slide that keeps failing, and a share that hangs.
      - alert: StainQCDeliveryLate
        expr: stainqc_delivery_age_seconds > 1800
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: >-
            A slide has waited {{ $value | humanizeDuration }} for {{ $labels.destination }}.
            Run stainqc status.

      - alert: StainQCSlideRecalled
        expr: delta(stainqc_deliveries{state="recalled"}[1h]) > 0
        labels: { severity: warning }
        annotations:
          summary: A slide that went to {{ $labels.destination }} has been held or superseded since.

      - record: source:stainqc_rescan_share:6h
        expr: |
          sum by (source) (increase(stainqc_verdicts_total{verdict="rescan"}[6h]))
          / sum by (source) (increase(stainqc_verdicts_total[6h]))

      # Over a tenth, and over twice the week before. Under 20 slides, two bad ones would trip it.
      - alert: StainQCRescanRateRising
        expr: |
          source:stainqc_rescan_share:6h > 0.1
          and sum by (source) (increase(stainqc_verdicts_total[6h])) >= 20
          unless source:stainqc_rescan_share:6h <= 2 * (
            sum by (source) (increase(stainqc_verdicts_total{verdict="rescan"}[7d] offset 6h))
            / sum by (source) (increase(stainqc_verdicts_total[7d] offset 6h))
          )
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: >-
            {{ $value | humanizePercentage }} of the slides from {{ $labels.source }} need a rescan.
            Check the scanner.

      # The other kinds pool many stains, so a change in the case mix would look like drift.
      - alert: StainQCStainDrift
        expr: abs(stainqc_stain_drift{stain="H&E"}) > 2
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: >-
            The {{ $labels.quantity }} of slides from {{ $labels.source }} is
            {{ $value | printf "%.1f" }} standard deviations from its baseline. Check the stainer.

      # Five times the floor is 10 GB by default: a few corrected slides.
      - alert: StainQCDiskLow
        expr: stainqc_disk_free_bytes < 5 * stainqc_disk_floor_bytes
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Only {{ $value | humanize }}B is free for results. Make room.

      - alert: StainQCRenderingPaused
        expr: stainqc_render_paused == 1
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: No corrected slides are written, because the disk is nearly full. Make room.
