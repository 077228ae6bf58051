groups:
  - name: cuewatch
    rules:
      - alert: CuewatchReplicaDown
        expr: up{OURS} == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.pod }} does not answer."}
      - alert: CuewatchReplicaStalled
        expr: time() - cuewatch_last_poll_timestamp_seconds{OURS} > 90
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.pod }} is not reading Kafka, so its cameras are not watched."}
      - alert: CuewatchAnalysisFailing
        expr: rate(cuewatch_failed_frames_total{OURS}[2m]) > 0
        for: 3m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.pod }} cannot analyse pictures. Look at its log, and at Triton."}
      - alert: CuewatchFallingBehind
        expr: sum by (service) (rate(cuewatch_dropped_frames_total{OURS}[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.service }} drops frames. It or Triton needs more replicas."}
      - alert: CuewatchDeadLetters
        expr: increase(cuewatch_dead_letters_total{OURS}[15m]) > 0
        labels: {severity: warning}
        annotations: {summary: "Something writes unreadable messages to {{ $labels.topic }}."}
      - alert: CuewatchCameraUnwatched
        expr: max by (camera, site) (cuewatch_camera_status{OURS, status!="online"})
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.camera }} has not been fully watched for five minutes."}
      - alert: CuewatchCameraFault
        expr: max by (camera, site, fault) (cuewatch_camera_fault{OURS})
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.camera }} has the fault {{ $labels.fault }}."}
      - alert: CuewatchWorkerFailing
        expr: max by (worker) (cuewatch_worker_failing{OURS})
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "The gateway's task {{ $labels.worker }} is failing. Look at its log, and at the database."}
      - alert: CuewatchAlertsGivenUp
        expr: max(cuewatch_failed_alerts{OURS}) > 0
        labels: {severity: critical}
        annotations: {summary: "Alerts could not be delivered. Retry or dismiss them in the console."}
      - alert: CuewatchEvidenceFailing
        expr: max(cuewatch_evidence_failing{OURS}) == 1
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "Evidence cannot be stored, so pictures and clips are being lost."}
      - alert: CuewatchEvidenceMissing
        expr: max(cuewatch_evidence_missing_files{OURS}) > 0
        labels: {severity: warning}
        annotations: {summary: "Pictures or clips have gone from evidence storage."}
      - alert: CuewatchEvidenceFull
        expr: max(cuewatch_evidence_full{OURS}) == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Evidence storage is short of room."}
