# Sends each caller to one replica of the proxy. Point your Ingress or Gateway at the Service `mcp`.
apiVersion: apps/v1
kind: Deployment
metadata: {name: router}
spec:
  replicas: 2
  selector: {matchLabels: {app: router}}
  template:
    metadata:
      labels: {app: router}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app: router}}
      terminationGracePeriodSeconds: 35
      containers:
        - name: router
          image: nginx:1.31.1
          command: [nginx, -e, stderr, -c, /etc/router/nginx.conf]
          ports: [{name: mcp, containerPort: 8080}]
          livenessProbe: {httpGet: {path: /router/health, port: mcp}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /router/health, port: mcp}, periodSeconds: 5}
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {cpu: "1", memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: router, mountPath: /etc/router, readOnly: true}
            - {name: scratch, mountPath: /run/router}
      volumes:
        - {name: router, configMap: {name: router}}
        - {name: scratch, emptyDir: {medium: Memory}}
---
apiVersion: v1
kind: Service
metadata: {name: mcp}
spec:
  selector: {app: router}
  ports: [{name: mcp, port: 8080, targetPort: mcp}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: router}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: {matchLabels: {app: router}}
