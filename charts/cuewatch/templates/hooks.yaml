{{- /* The services wait for their topics, so those can come after the trial's broker. */}}
{{- range $job, $when := dict "topics" "post-install,post-upgrade" "migrate" "pre-upgrade" }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "cuewatch.metadata" (list $ $job) | nindent 2 }}
  annotations:
    helm.sh/hook: {{ $when }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 10
  template:
    metadata:
      labels: {{- include "cuewatch.selector" (list $ $job) | nindent 8 }}
    spec:
      {{- include "cuewatch.pod" (list $ 10001) | nindent 6 }}
      restartPolicy: OnFailure
      containers:
        - name: {{ $job }}
          {{- include "cuewatch.container" (list $ "service") | nindent 10 }}
          {{- if eq $job "topics" }}
          command: [cuewatch, topics, --config, /etc/cuewatch/shared.yaml]
          env: {{- include "cuewatch.kafkaEnv" $ | nindent 12 }}
          {{- else }}
          command: [cuewatch, migrate]
          env: {{- include "cuewatch.databaseEnv" $ | nindent 12 }}
          {{- end }}
          resources: {{ toJson $.Values.serviceDefaults.resources }}
          volumeMounts: {{- include "cuewatch.mounts" $ | nindent 12 }}
      volumes: {{- include "cuewatch.volumes" $ | nindent 8 }}
{{- end }}
---
apiVersion: v1
kind: Pod
metadata:
  {{- include "cuewatch.metadata" (list $ "test") | nindent 2 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  {{- include "cuewatch.pod" (list $ 10001) | nindent 2 }}
  restartPolicy: Never
  containers:
    - name: test
      {{- include "cuewatch.container" (list $ "service") | nindent 6 }}
      command: [python, -c, {{ .Files.Get "files/smoke_test.py" | quote }}]
      env:
        - {name: GATEWAY_URL, value: http://{{ include "cuewatch.name" . }}-gateway}
        {{- include "cuewatch.secretEnv" (list "API_KEY" (include "cuewatch.keys" $) "adminKey") | nindent 8 }}
      resources: {{ toJson .Values.serviceDefaults.resources }}
