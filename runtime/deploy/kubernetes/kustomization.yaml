apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: gatewright
resources: [namespace.yaml, proxy.yaml, router.yaml, serve.yaml, valkey.yaml]

images:
  # Where you pushed the image of ../Dockerfile.
  - {name: gatewright, newName: registry.example.com/gatewright, newTag: 0.2.0}

configMapGenerator:
  - name: settings
    literals:
      - UPSTREAM=http://mcp.example.com/mcp
      - JWKS=https://idp.example.com/keys
      - ISSUER=https://idp.example.com/
      # The proxy's URL as clients know it.
      - AUDIENCE=https://gatewright.example.com/mcp
  - name: specs
    files: [specs/mask.yaml, specs/pace.yaml]
    # Under the same name, an edit reaches the running pods, which reload it and keep their sessions.
    options: {disableNameSuffixHash: true}
  - name: router
    files: [nginx.conf]
