# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 5m

tests:
  - name: an outage fires, and a blip does not
    interval: 5m
    input_series:
      - { series: 'up{job="stainqc"}', values: 1 0 1 0 0 }
      - { series: 'up{job="other"}', values: 0x4 }
      - { series: stainqc_database_up, values: 1 0 1 0 0 }
      - { series: 'stainqc_inbox_available{source="lost"}', values: 1 0 1 0 0 }
      - { series: 'stainqc_inbox_available{source="fine"}', values: 1x4 }
    alert_rule_test:
      - { eval_time: 5m, alertname: StainQCDown }
      - { eval_time: 5m, alertname: StainQCDatabaseDown }
      - { eval_time: 5m, alertname: StainQCInboxLost }
      - eval_time: 20m
        alertname: StainQCDown
        exp_alerts:
          - exp_labels: { severity: critical, job: stainqc }
            exp_annotations:
              summary: stainqc does not answer, or refuses Prometheus's password. Read its log.
      - eval_time: 20m
        alertname: StainQCDatabaseDown
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: The database does not answer. Slides wait until it does.
      - eval_time: 20m
        alertname: StainQCInboxLost
        exp_alerts:
          - exp_labels: { severity: critical, source: lost }
            exp_annotations:
              summary: The inbox lost cannot be read. Check its mount.

  - name: lasting ill health and unsent messages fire, and passing ones do not
    interval: 5m
    input_series:
      - { series: stainqc_healthy, values: 1 0 0 1 0x6 }
      - { series: stainqc_notifications_pending, values: 0 1 1 0 2x6 }
    alert_rule_test:
      - { eval_time: 10m, alertname: StainQCUnhealthy }
      - { eval_time: 45m, alertname: StainQCMessagesUnsent }
      - eval_time: 30m
        alertname: StainQCUnhealthy
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: Something holds slides up. /healthz says what.
      - eval_time: 50m
        alertname: StainQCMessagesUnsent
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: 2 notifications are not sent. Check their receiver.

  - name: a stalled queue fires, and a long, an empty or a new one does not
    interval: 5m
    input_series:
      - { series: 'stainqc_slides{state="queued", instance="stalled"}', values: 7x12 }
      - { series: 'stainqc_job_seconds_count{task="judge", instance="stalled"}', values: 1 2 3x10 }
      - { series: 'stainqc_job_seconds_count{task="render", instance="stalled"}', values: 0+1x12 }
      - { series: 'stainqc_slides{state="queued", instance="long"}', values: 900x12 }
      - { series: 'stainqc_job_seconds_count{task="judge", instance="long"}', values: 0+3x12 }
      - { series: 'stainqc_slides{state="queued", instance="empty"}', values: 0x12 }
      - { series: 'stainqc_slides{state="waiting", instance="empty"}', values: 1x12 }
      - { series: 'stainqc_job_seconds_count{task="judge", instance="empty"}', values: 5x12 }
      - { series: 'stainqc_slides{state="queued", instance="new"}', values: 0x10 1 1 }
      - { series: 'stainqc_job_seconds_count{task="judge", instance="new"}', values: 5x12 }
    alert_rule_test:
      - { eval_time: 20m, alertname: StainQCQueueStalled }
      - eval_time: 1h
        alertname: StainQCQueueStalled
        exp_alerts:
          - exp_labels: { severity: critical, instance: stalled }
            exp_annotations:
              summary: 7 slides wait, and none has been judged lately. Run stainqc status.

  - name: a rising rescan rate fires, and a steady one or a handful of slides does not
    interval: 5m
    input_series:
      - { series: 'stainqc_verdicts_total{source="rising", verdict="pass"}', values: 0+3x288 }
      - { series: 'stainqc_verdicts_total{source="rising", verdict="rescan"}', values: 0x214 0+1x73 }
      - { series: 'stainqc_verdicts_total{source="steady", verdict="pass"}', values: 0+3x288 }
      - { series: 'stainqc_verdicts_total{source="steady", verdict="rescan"}', values: 0+1x288 }
      - { series: 'stainqc_verdicts_total{source="few", verdict="pass"}', values: 0x270 2x17 }
      - { series: 'stainqc_verdicts_total{source="few", verdict="rescan"}', values: 0x270 3x17 }
    alert_rule_test:
      - { eval_time: 17h, alertname: StainQCRescanRateRising }
      - eval_time: 24h
        alertname: StainQCRescanRateRising
        exp_alerts:
          - exp_labels: { severity: warning, source: rising }
            exp_annotations:
              summary: 25% of the slides from rising need a rescan. Check the scanner.

  - name: drift fires in either direction, once it has lasted
    interval: 5m
    input_series:
      - { series: 'stainqc_stain_drift{source="a", stain="H&E", quantity="eosin"}', values: -2.6x14 }
      - { series: 'stainqc_stain_drift{source="a", stain="H&E", quantity="hue"}', values: 1.9x14 }
    alert_rule_test:
      - { eval_time: 30m, alertname: StainQCStainDrift }
      - eval_time: 70m
        alertname: StainQCStainDrift
        exp_alerts:
          - exp_labels: { severity: warning, source: a, stain: H&E, quantity: eosin }
            exp_annotations:
              summary: >-
                The eosin of slides from a is 2.6 standard deviations from its baseline.
                Check the stainer.

  - name: a destination that is away, a slide that is late, and one that is recalled
    interval: 5m
    input_series:
      - { series: 'stainqc_destination_up{destination="ims"}', values: 1 0x7 1x14 }
      - { series: 'stainqc_delivery_age_seconds{destination="ims"}', values: 0+300x8 0x14 }
      - { series: 'stainqc_deliveries{destination="ims", state="recalled"}', values: 3x7 4x15 }
    alert_rule_test:
      - { eval_time: 5m, alertname: StainQCDestinationDown }
      - { eval_time: 30m, alertname: StainQCDeliveryLate }
      - { eval_time: 30m, alertname: StainQCSlideRecalled }
      - { eval_time: 110m, alertname: StainQCSlideRecalled }
      - eval_time: 15m
        alertname: StainQCDestinationDown
        exp_alerts:
          - exp_labels: { severity: critical, destination: ims }
            exp_annotations:
              summary: The destination ims takes no slides. Run stainqc status.
      - eval_time: 40m
        alertname: StainQCDeliveryLate
        exp_alerts:
          - exp_labels: { severity: warning, destination: ims }
            exp_annotations:
              summary: A slide has waited 40m 0s for ims. Run stainqc status.
      - eval_time: 45m
        alertname: StainQCSlideRecalled
        exp_alerts:
          - exp_labels: { severity: warning, destination: ims, state: recalled }
            exp_annotations:
              summary: A slide that went to ims has been held or superseded since.

  - name: a filling disk warns before rendering pauses
    interval: 5m
    input_series:
      - { series: stainqc_disk_free_bytes, values: 5e10x3 8e9x3 1e9x3 }
      - { series: stainqc_disk_floor_bytes, values: 2e9x11 }
      - { series: stainqc_render_paused, values: 0x7 1x3 }
    alert_rule_test:
      - { eval_time: 15m, alertname: StainQCDiskLow }
      - { eval_time: 35m, alertname: StainQCRenderingPaused }
      - eval_time: 35m
        alertname: StainQCDiskLow
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Only 8GB is free for results. Make room.
      - eval_time: 55m
        alertname: StainQCRenderingPaused
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: No corrected slides are written, because the disk is nearly full. Make room.
