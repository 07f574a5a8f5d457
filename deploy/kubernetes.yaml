# Three bridges behind a Service. Bring your own Redis, image and Secret: see docs/cluster.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: mcp-bridge
data:
  bridge.yaml: |
    drainTimeout: 30s
    usersDir: /var/lib/bridge-users
    # The names by which callers reach the Service. For an Ingress, set publicUrl.
    allowedHosts: [mcp-bridge, "mcp-bridge.${POD_NAMESPACE}", "mcp-bridge.${POD_NAMESPACE}.svc", "mcp-bridge.${POD_NAMESPACE}.svc.cluster.local"]
    auth:
      keys: true
    log:
      format: json
    mcpServers:
      everything:
        command: npx
        args: [-y, "@modelcontextprotocol/server-everything"]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mcp-bridge
spec:
  replicas: 3
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app: mcp-bridge}
  template:
    metadata:
      labels: {app: mcp-bridge}
    spec:
      # Service links are variables, and a Service named bridge would set BRIDGE_PORT.
      enableServiceLinks: false
      automountServiceAccountToken: false
      # The preStop pause, drainTimeout, and 5 s to end the servers.
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: mcp-bridge}
      containers:
        - name: bridge
          image: mcp-bridge:local # the image that you built and pushed
          args: [serve, --config, /etc/bridge/bridge.yaml]
          ports:
            - {name: http, containerPort: 7557}
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - name: BRIDGE_ADMIN_TOKEN
              valueFrom:
                secretKeyRef: {name: mcp-bridge, key: admin-token}
            - name: BRIDGE_REDIS
              valueFrom:
                secretKeyRef: {name: mcp-bridge, key: redis-url}
          # /health is 503 when no tool server works. That takes a pod out of the Service, and must not restart it.
          readinessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          # This page needs neither a tool server nor Redis.
          livenessProbe:
            httpGet:
              path: /docs
              port: http
              httpHeaders: [{name: Host, value: localhost}]
            initialDelaySeconds: 15
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # The Service stops sending requests a moment after the pod starts to end.
            preStop:
              exec: {command: [sleep, "5"]}
          # The tool servers run in this container too, and take most of its memory.
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/bridge, readOnly: true}
            - {name: home, mountPath: /home/bridge}
            - {name: users, mountPath: /var/lib/bridge-users}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: settings, configMap: {name: mcp-bridge}}
        # With Redis and usersDir, a pod's home holds only installed packages.
        - {name: home, emptyDir: {}}
        - {name: users, persistentVolumeClaim: {claimName: mcp-bridge-users}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: mcp-bridge-users
spec:
  accessModes: [ReadWriteMany] # every pod mounts it
  resources:
    requests: {storage: 20Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: mcp-bridge
spec:
  selector: {app: mcp-bridge}
  ports:
    - {name: http, port: 7557, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: mcp-bridge
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: mcp-bridge}
