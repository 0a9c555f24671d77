apiVersion: apps/v1
kind: Deployment
metadata: {name: serve}
spec:
  replicas: 2
  selector: {matchLabels: {app: serve}}
  template:
    metadata:
      labels: {app: serve}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9090"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app: serve}}
      terminationGracePeriodSeconds: 35
      containers:
        - name: serve
          image: gatewright:0.2.0
          args:
            - serve
            - /etc/gatewright/specs
            - --addr=0.0.0.0:8181
            - --admin-addr=0.0.0.0:9090
            - --max-memory=536870912
          env:
            - {name: GATEWRIGHT_SERVE_TOKEN, valueFrom: {secretKeyRef: {name: gatewright, key: serve-token}}}
            - {name: VALKEY_PASSWORD, valueFrom: {secretKeyRef: {name: gatewright, key: valkey-password}}}
            - {name: GATEWRIGHT_STATE, value: "redis://:$(VALKEY_PASSWORD)@valkey:6379"}
          ports: [{name: decisions, containerPort: 8181}, {name: admin, containerPort: 9090}]
          startupProbe: {httpGet: {path: /health, port: admin}, periodSeconds: 2, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /health, port: admin}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /ready, port: admin}, periodSeconds: 5, timeoutSeconds: 2}
          # The listener closes on SIGTERM, so first let the Services stop sending to it.
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          # --max-memory, and 384 KiB for each connection.
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {cpu: "2", memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts: [{name: specs, mountPath: /etc/gatewright/specs, readOnly: true}]
      volumes: [{name: specs, configMap: {name: specs}}]
---
apiVersion: v1
kind: Service
metadata: {name: serve}
spec:
  selector: {app: serve}
  ports: [{name: decisions, port: 8181, targetPort: decisions}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: serve}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: {matchLabels: {app: serve}}
