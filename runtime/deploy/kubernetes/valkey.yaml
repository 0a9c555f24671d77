# The limits, marks and approvals that all replicas share.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: valkey}
spec:
  replicas: 1
  serviceName: valkey
  selector: {matchLabels: {app: valkey}}
  template:
    metadata:
      labels: {app: valkey}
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
      containers:
        - name: valkey
          image: valkey/valkey:9.1.0
          command: [valkey-server]
          # A write that is lost or evicted would lift a limit or a mark, or let an approval be used again.
          args: [
            --bind, 0.0.0.0, --port, "6379", --requirepass, "$(VALKEY_PASSWORD)",
            --dir, /data, --appendonly, "yes", --appendfsync, always,
            --maxmemory, 256mb, --maxmemory-policy, noeviction,
          ]
          env: [{name: VALKEY_PASSWORD, valueFrom: {secretKeyRef: {name: gatewright, key: valkey-password}}}]
          ports: [{name: valkey, containerPort: 6379}]
          livenessProbe: {tcpSocket: {port: valkey}}
          readinessProbe: {tcpSocket: {port: valkey}, periodSeconds: 5}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {cpu: "1", memory: 768Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 2Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: valkey}
spec:
  selector: {app: valkey}
  ports: [{name: valkey, port: 6379, targetPort: valkey}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: valkey}
spec:
  podSelector: {matchLabels: {app: valkey}}
  ingress:
    - from: [{podSelector: {matchExpressions: [{key: app, operator: In, values: [proxy, serve]}]}}]
      ports: [{port: valkey}]
