{{- $name := include "cuewatch.name" . }}
{{- range $service, $own := merge (dict) .Values.services (.Values.extraServices | default dict) }}
{{- $values := mergeOverwrite (deepCopy $.Values.serviceDefaults) $own }}
{{- $gateway := eq $service "gateway" }}
{{- $evidence := has $service (list "ingest" "gateway") }}
{{- $s3 := ternary $.Values.evidence.s3 dict (and $evidence (ne $.Values.evidence.s3.bucket "")) }}
{{- $weights := and $.Values.models.weightsClaim (ne $service "ingest") }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "cuewatch.metadata" (list $ $service) | nindent 2 }}
spec:
  {{- if eq $values.autoscaling.by "none" }}
  replicas: {{ $values.replicas }}
  {{- end }}
  selector:
    matchLabels: {{- include "cuewatch.selector" (list $ $service) | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "cuewatch.selector" (list $ $service) | nindent 8 }}
        cuewatch/evidence: {{ quote $evidence }}
      annotations:
        checksum/settings: {{ ternary (toYaml $.Values.settings) (include "cuewatch.sharedSettings" $) $gateway | sha256sum | quote }}
    spec:
      {{- include "cuewatch.pod" (list $ 10001) | nindent 6 }}
      {{- with $s3.serviceAccount }}
      serviceAccountName: {{ quote . }}
      {{- end }}
      # Ingest encodes the clips of open incidents before it ends.
      terminationGracePeriodSeconds: 60
      nodeSelector: {{ toJson $values.nodeSelector }}
      tolerations: {{ toJson $values.tolerations }}
      {{- if and $evidence (not $s3) (or $.Values.trial.enabled (eq $.Values.evidence.accessMode "ReadWriteOnce")) }}
      affinity:
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  {{- include "cuewatch.release" $ | nindent 18 }}
                  cuewatch/evidence: "true"
      {{- end }}
      containers:
        - name: {{ $service }}
          {{- include "cuewatch.container" (list $ "service") | nindent 10 }}
          command: [cuewatch, run, {{ $service }}, --config, /etc/cuewatch/{{ ternary "gateway" "shared" $gateway }}.yaml, --data-dir, /data]
          env:
            {{- include "cuewatch.kafkaEnv" $ | nindent 12 }}
            - {name: CUEWATCH_CLUSTER__HOST, value: 0.0.0.0}
            - {name: CUEWATCH_CLUSTER__TRITON, value: {{ $.Values.triton.address | default (printf "%s-triton:8001" $name) | quote }}}
            - {name: OMP_NUM_THREADS, value: "1"}
            {{- if $weights }}
            - {name: CUEWATCH_MODELS__WEIGHTS_DIR, value: /weights}
            {{- end }}
            {{- if $evidence }}
            {{- include "cuewatch.secretEnv" (list "CUEWATCH_GATEWAY__SECRET_KEY" (include "cuewatch.keys" $) "secretKey") | nindent 12 }}
            {{- end }}
            {{- if $s3 }}
            {{- include "cuewatch.s3Env" $ | nindent 12 }}
            {{- end }}
            {{- if $gateway }}
            - {name: CUEWATCH_GATEWAY__HOST, value: 0.0.0.0}
            - {name: CUEWATCH_GATEWAY__PORT, value: "8080"}
            {{- include "cuewatch.secretEnv" (list "CUEWATCH_ADMIN_KEY" (include "cuewatch.keys" $) "adminKey") | nindent 12 }}
            {{- include "cuewatch.databaseEnv" $ | nindent 12 }}
            {{- end }}
            {{- range $values.env }}
            - {{ toJson . }}
            {{- end }}
          envFrom: {{ toJson $values.envFrom }}
          ports:
            - {name: metrics, containerPort: 9464}
            - {{ ternary "{name: http, containerPort: 8080}" "{name: grpc, containerPort: 50051}" $gateway }}
          startupProbe: {httpGet: {path: /metrics, port: metrics}, periodSeconds: 2, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /metrics, port: metrics}, timeoutSeconds: 5, failureThreshold: 6}
          # All gateways share the evidence store. Its failure must not take the console and the API away too.
          readinessProbe:
            {{ ternary "httpGet: {path: '/readyz?exclude=evidence', port: http}" "grpc: {port: 50051}" $gateway }}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ toJson $values.resources }}
          volumeMounts:
            {{- include "cuewatch.mounts" $ | nindent 12 }}
            {{- if $evidence }}
            - {name: evidence, mountPath: /data}
            {{- end }}
            {{- if $s3.caSecret }}
            - {name: s3-tls, mountPath: /etc/s3-tls, readOnly: true}
            {{- end }}
            {{- if $weights }}
            - {name: weights, mountPath: /weights, readOnly: true}
            {{- end }}
      volumes:
        {{- include "cuewatch.volumes" $ | nindent 8 }}
        {{- with $s3.caSecret }}
        - {name: s3-tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- if $s3 }}
        # Files wait here for their upload.
        - {name: evidence, emptyDir: {}}
        {{- else if $evidence }}
        - {name: evidence, persistentVolumeClaim: {claimName: {{ $.Values.evidence.existingClaim | default (printf "%s-evidence" $name) | quote }}}}
        {{- end }}
        {{- if $weights }}
        - {name: weights, persistentVolumeClaim: {claimName: {{ quote $.Values.models.weightsClaim }}, readOnly: true}}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata: {{- include "cuewatch.metadata" (list $ $service) | nindent 2 }}
spec:
  selector: {{- include "cuewatch.selector" (list $ $service) | nindent 4 }}
  ports:
    - {name: metrics, port: 9464}
    - {{ ternary "{name: http, port: 80, targetPort: http}" "{name: grpc, port: 50051, appProtocol: grpc}" $gateway }}
{{- include "cuewatch.scaling" (list $ $service $values) }}
{{- end }}
