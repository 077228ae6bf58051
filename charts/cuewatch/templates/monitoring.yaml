{{- $ours := printf "namespace=%q, service=~\"%s-.*\"" .Release.Namespace (include "cuewatch.name" .) }}
{{- with .Values.monitoring }}
{{- if .enabled }}
{{- $metadata := mergeOverwrite (include "cuewatch.metadata" (list $ "monitoring") | fromYaml) (dict "labels" .labels) }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{ toJson $metadata }}
spec:
  selector:
    matchLabels: {{- include "cuewatch.release" $ | nindent 6 }}
  endpoints:
    - port: metrics
    {{- with .apiKeySecret }}
    - port: http
      authorization: {credentials: {name: {{ quote . }}, key: key}}
      # The process's own metrics come from the other port.
      metricRelabelings:
        - {action: drop, sourceLabels: [__name__], regex: "process_.*|python_.*|cuewatch_(owned|consumed|published|dead|last_poll|failed).*"}
    {{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{ toJson $metadata }}
spec: {{- $.Files.Get "files/alerts.yaml" | replace "OURS" $ours | nindent 2 }}
{{- end }}
{{- if .dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "cuewatch.metadata" (list $ "dashboard") | nindent 2 }}
    grafana_dashboard: "1"
data:
  cuewatch.json: {{ $.Files.Get "files/dashboard.json" | quote }}
{{- end }}
{{- end }}
