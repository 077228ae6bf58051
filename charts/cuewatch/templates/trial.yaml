{{- if .Values.trial.enabled }}
{{- $name := include "cuewatch.name" . }}
{{- $password := include "cuewatch.kept" (list $ "postgres" "password") }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "cuewatch.metadata" (list $ "postgres") | nindent 2 }}
  # Its volume outlives the release, with this password in it.
  annotations: {helm.sh/resource-policy: keep}
data:
  password: {{ b64enc $password | quote }}
  url: {{ printf "postgresql://cuewatch:%s@%s-postgres/cuewatch" $password $name | b64enc | quote }}
{{- range $server, $port := dict "kafka" 9092 "postgres" 5432 }}
{{- $kafka := eq $server "kafka" }}
---
apiVersion: v1
kind: Service
metadata: {{- include "cuewatch.metadata" (list $ $server) | nindent 2 }}
spec:
  selector: {{- include "cuewatch.selector" (list $ $server) | nindent 4 }}
  ports: [{name: {{ $server }}, port: {{ $port }}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "cuewatch.metadata" (list $ $server) | nindent 2 }}
spec:
  serviceName: {{ $name }}-{{ $server }}
  selector:
    matchLabels: {{- include "cuewatch.selector" (list $ $server) | nindent 6 }}
  template:
    metadata:
      labels: {{- include "cuewatch.selector" (list $ $server) | nindent 8 }}
    spec:
      {{- include "cuewatch.pod" (list $ (ternary 1000 999 $kafka)) | nindent 6 }}
      containers:
        - name: {{ $server }}
          image: {{ ternary $.Values.trial.kafkaImage $.Values.trial.postgresImage $kafka | quote }}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          env:
            {{- if $kafka }}
            - {name: KAFKA_NODE_ID, value: "1"}
            - {name: KAFKA_PROCESS_ROLES, value: "broker,controller"}
            - {name: KAFKA_LISTENERS, value: "PLAINTEXT://:9092,CONTROLLER://localhost:9093"}
            - {name: KAFKA_ADVERTISED_LISTENERS, value: "PLAINTEXT://{{ include "cuewatch.brokers" $ }}"}
            - {name: KAFKA_CONTROLLER_LISTENER_NAMES, value: CONTROLLER}
            - {name: KAFKA_CONTROLLER_QUORUM_VOTERS, value: "1@localhost:9093"}
            - {name: KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR, value: "1"}
            - {name: KAFKA_AUTO_CREATE_TOPICS_ENABLE, value: "false"}
            - {name: KAFKA_LOG_RETENTION_CHECK_INTERVAL_MS, value: "30000"}
            - {name: KAFKA_LOG_DIRS, value: /data/kafka}
            - {name: KAFKA_HEAP_OPTS, value: -Xmx512m}
            {{- else }}
            - {name: POSTGRES_USER, value: cuewatch}
            - {name: PGDATA, value: /data/postgres}
            {{- include "cuewatch.secretEnv" (list "POSTGRES_PASSWORD" (printf "%s-postgres" $name) "password") | nindent 12 }}
            {{- end }}
          ports: [{containerPort: {{ $port }}}]
          readinessProbe: {tcpSocket: {port: {{ $port }}}, periodSeconds: 5}
          resources:
            requests: {cpu: 200m, memory: 512Mi}
            limits: {memory: 1536Mi}
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ $.Values.trial.size }}}}
{{- end }}
{{- end }}
