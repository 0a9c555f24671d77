# A StatefulSet, so that a replica keeps its name: it continues its own chain of the audit log, and prunes it.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: proxy}
spec:
  # Each needs a Service below, and a line in nginx.conf.
  replicas: 2
  serviceName: proxy
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: proxy}}
  template:
    metadata:
      labels: {app: proxy}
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
          labelSelector: {matchLabels: {app: proxy}}
      terminationGracePeriodSeconds: 35
      containers:
        - name: proxy
          image: gatewright:0.2.0
          args:
            - proxy
            - /etc/gatewright/specs
            - --listen=0.0.0.0:8080
            - --admin-addr=0.0.0.0:9090
            - --upstream=$(UPSTREAM)
            - --jwks=$(JWKS)
            - --issuer=$(ISSUER)
            - --audience=$(AUDIENCE)
            - --audit=/var/lib/gatewright/audit
            - --audit-replica=$(POD_NAME)
            - --max-sessions=500
            - --max-memory=536870912
          envFrom: [{configMapRef: {name: settings}}]
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: GATEWRIGHT_AUDIT_SECRET, valueFrom: {secretKeyRef: {name: gatewright, key: audit-secret}}}
            - {name: VALKEY_PASSWORD, valueFrom: {secretKeyRef: {name: gatewright, key: valkey-password}}}
            - {name: GATEWRIGHT_STATE, value: "redis://:$(VALKEY_PASSWORD)@valkey:6379"}
          ports: [{name: mcp, containerPort: 8080}, {name: admin, containerPort: 9090}]
          startupProbe: {httpGet: {path: /health, port: admin}, periodSeconds: 2, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /health, port: admin}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /ready, port: admin}, periodSeconds: 5, timeoutSeconds: 2}
          # The listener closes on SIGTERM, so first let the Services stop sending to it.
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          # --max-memory, 2 MiB for each session and 384 KiB for each connection.
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: specs, mountPath: /etc/gatewright/specs, readOnly: true}
            - {name: audit, mountPath: /var/lib/gatewright/audit}
      volumes:
        - {name: specs, configMap: {name: specs}}
        - {name: audit, persistentVolumeClaim: {claimName: audit}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: audit}
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 20Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: proxy}
spec:
  clusterIP: None
  selector: {app: proxy}
  ports: [{name: mcp, port: 8080, targetPort: mcp}]
---
# An address that outlasts the pod, so that the router need not look it up again.
apiVersion: v1
kind: Service
metadata: {name: proxy-0}
spec:
  selector: {statefulset.kubernetes.io/pod-name: proxy-0}
  ports: [{name: mcp, port: 8080, targetPort: mcp}]
---
apiVersion: v1
kind: Service
metadata: {name: proxy-1}
spec:
  selector: {statefulset.kubernetes.io/pod-name: proxy-1}
  ports: [{name: mcp, port: 8080, targetPort: mcp}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: proxy}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: {matchLabels: {app: proxy}}
