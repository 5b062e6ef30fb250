# Two replicas of mailpool on a PostgreSQL of your own. docs/guides/deploy.md says how to make the secret and apply this.
apiVersion: v1
kind: ConfigMap
metadata:
  name: mailpool
data:
  mailpool.yaml: |
    store: ${file:/run/secrets/mailpool/store}
    http:
      tokens:
        - {name: app, token: "${file:/run/secrets/mailpool/app_token}"}
        - {name: admin, token: "${file:/run/secrets/mailpool/admin_token}", admin: true}
    servers:
      - name: main
        host: smtp.example.com
        username: shop@example.com
        password: ${file:/run/secrets/mailpool/smtp_password}
    models:
      - {name: welcome, from: Example Tea <shop@example.com>, template: welcome.md}
  welcome.md: |
    ---
    subject: Welcome, ${name}
    ---
    # Hello, ${name}

    Your account is ready.
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mailpool
spec:
  replicas: 2
  # A release that migrates the store does not start beside an older one, so a rolling update would never end.
  strategy:
    type: Recreate
  selector:
    matchLabels: {app: mailpool}
  template:
    metadata:
      labels: {app: mailpool}
    spec:
      # A drain may take 30 seconds.
      terminationGracePeriodSeconds: 45
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: mailpool
          image: registry.example.com/mailpool:1
          args: [serve, --listen, ":8025", --log-format, json]
          ports:
            - {name: http, containerPort: 8025}
          # This allows half an hour, for a migration of a large store.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 900
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 256Mi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/mailpool, readOnly: true}
            - {name: secrets, mountPath: /run/secrets/mailpool, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: mailpool}
        - name: secrets
          secret: {secretName: mailpool, defaultMode: 0440}
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: mailpool
spec:
  selector: {app: mailpool}
  ports:
    - {name: http, port: 8025, targetPort: http}
