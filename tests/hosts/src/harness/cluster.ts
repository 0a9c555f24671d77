// Kubernetes' real API server, with local processes in place of pods. Only addresses and paths are changed.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { existsSync, mkdtempSync, readFileSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import {
  BINARY,
  type Environment,
  type Json,
  ROOT,
  Running,
  type Scope,
  scratch,
} from "../support/project.js";
import { freePort } from "./network.js";
import { installed } from "./pages.js";

const TOOLS = process.env.GATEWRIGHT_TOOLS ?? join(ROOT, ".tools");
const PATH = [
  dirname(BINARY),
  join(TOOLS, "deploy/bin"),
  join(TOOLS, "bin"),
  installed("conda"),
  process.env.PATH,
].join(":");
export const DOCKERFILE = readFileSync(join(ROOT, "runtime/deploy/Dockerfile"), "utf8");

/** The words of the Dockerfile's ENTRYPOINT or CMD. */
export const instruction = (name: string): string[] =>
  JSON.parse(new RegExp(`^${name} (.*)`, "m").exec(DOCKERFILE)?.[1] ?? "");

/** Waits until `holds`, for as long as the program runs. */
export async function until(program: Running, holds: () => boolean | Promise<boolean>): Promise<void> {
  for (const end = Date.now() + 120_000; Date.now() < end; await sleep(200)) {
    assert.equal(program.child.exitCode, null, program.stderr);
    if (await holds()) return;
  }
  assert.fail(`this never held: ${holds}\n${program.stderr}`);
}

/** Gives a shell whose `kubectl` reaches a new API server. A command that fails or warns is an error. */
export async function apiServer(scope: Scope): Promise<(script: string) => string> {
  const [client, peer, port, token] = [await freePort(), await freePort(), await freePort(), randomUUID()];
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const [store, server] = [`http://127.0.0.1:${client}`, `https://127.0.0.1:${port}`];
  const folder = scratch({
    key: `${privateKey.export({ format: "pem", type: "pkcs1" })}`,
    tokens: `${token},admin,1,system:masters\n`,
    kubeconfig: JSON.stringify({
      "current-context": "test",
      contexts: [{ name: "test", context: { cluster: "test", user: "test" } }],
      clusters: [{ name: "test", cluster: { server, "certificate-authority": "apiserver.crt" } }],
      users: [{ name: "test", user: { token } }],
    }),
  });
  const start = (program: string, flags: Record<string, string | number>): Running => {
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    // Hooks run in order, and the API server is slow to stop in any other way.
    scope.after(() => running.stop("SIGKILL"));
    const running = new Running(scope, [program, ...args], { PATH });
    return running;
  };
  start("etcd", {
    "data-dir": join(folder, "etcd"),
    "listen-client-urls": store,
    "advertise-client-urls": store,
    "listen-peer-urls": `http://127.0.0.1:${peer}`,
    "initial-advertise-peer-urls": `http://127.0.0.1:${peer}`,
    "initial-cluster": `default=http://127.0.0.1:${peer}`,
  });
  const api = start("kube-apiserver", {
    "etcd-servers": store,
    "bind-address": "127.0.0.1",
    "advertise-address": "127.0.0.1",
    "endpoint-reconciler-type": "none",
    "secure-port": port,
    "cert-dir": folder,
    "token-auth-file": join(folder, "tokens"),
    "service-account-issuer": server,
    "service-account-key-file": join(folder, "key"),
    "service-account-signing-key-file": join(folder, "key"),
  });
  const env = { PATH, HOME: folder, KUBECONFIG: join(folder, "kubeconfig") };
  const run = (script: string) => spawnSync("bash", ["-ec", script], { cwd: ROOT, env, encoding: "utf8" });
  await until(
    api,
    () => api.stderr.includes("Serving securely") && run("kubectl get --raw /readyz").status === 0,
  );
  return (script) => {
    const { status, stdout, stderr } = run(script);
    assert.deepEqual([status, stderr], [0, ""]);
    return stdout;
  };
}

interface Pod {
  labels: Record<string, string>;
  volumes: Json[];
  container: Json;
  /** Each of the container's ports, with the `local` one that stands for it. */
  ports: Json[];
}

export class Node {
  private readonly pods = new Map<string, Pod>();
  private readonly folders = new Map<string, string>();

  private constructor(private readonly objects: Json[]) {}

  static async of(objects: Json[]): Promise<Node> {
    const node = new Node(objects);
    for (const { metadata, spec } of objects.filter(({ spec }) => spec?.template)) {
      const { containers, volumes = [] } = spec.template.spec;
      for (let index = 0; index < spec.replicas; index++) {
        const [name, ports] = [`${metadata.name}-${index}`, [] as Json[]];
        for (const port of containers[0].ports) ports.push({ ...port, local: await freePort() });
        const labels = { ...spec.template.metadata.labels, "statefulset.kubernetes.io/pod-name": name };
        const claims = (spec.volumeClaimTemplates ?? []).map((claim: Json) => ({
          name: claim.metadata.name,
        }));
        node.pods.set(name, { labels, volumes: [...volumes, ...claims], container: containers[0], ports });
      }
    }
    return node;
  }

  names(): string[] {
    return [...this.pods.keys()];
  }

  object(kind: string, name: string): Json {
    const found = this.objects.find((object) => object.kind === kind && object.metadata.name === name);
    return found ?? assert.fail(`there is no ${kind} ${name}`);
  }

  secret(name: string, key: string): string {
    return atob(this.object("Secret", name).data[key]);
  }

  /** The address of each pod behind a Service. */
  endpoints(service: string): string[] {
    const { selector, ports } = this.object("Service", service).spec;
    return [...this.pods.values()]
      .filter(({ labels }) => Object.keys(selector).every((key) => labels[key] === selector[key]))
      .map((pod) => `127.0.0.1:${localPort(pod, ports[0].targetPort)}`);
  }

  /** The folder of a claim or a ConfigMap. */
  folder(name: string): string {
    const folder = this.folders.get(name) ?? scratch();
    this.folders.set(name, folder);
    return folder;
  }

  /** Writes a ConfigMap's files as the kubelet does: in a hidden folder, behind one link that it swaps. */
  project(name: string, files: Record<string, string>): void {
    const folder = this.folder(name);
    const version = mkdtempSync(join(folder, "..version"));
    for (const [file, text] of Object.entries(files)) writeFileSync(join(version, file), text);
    symlinkSync(basename(version), join(folder, "..data_tmp"));
    renameSync(join(folder, "..data_tmp"), join(folder, "..data"));
    for (const file of Object.keys(files).filter((file) => !existsSync(join(folder, file))))
      symlinkSync(join("..data", file), join(folder, file));
  }

  /** Starts a pod, and waits until all its probes pass. */
  async start(scope: Scope, name: string): Promise<Running> {
    const pod = this.pod(name);
    const { command = instruction("ENTRYPOINT"), args = [], env = [], envFrom = [] } = pod.container;
    const localise = this.mount(name, pod);
    const sources = envFrom.map(({ configMapRef }: Json) => this.object("ConfigMap", configMapRef.name).data);
    const variables: Environment = Object.assign({}, ...sources);
    const expand = (text: string): string =>
      localise(text).replace(/\$\((\w+)\)/g, (_, key) => variables[key] ?? assert.fail(`${key} is not set`));
    for (const { name: key, value, valueFrom } of env) {
      if (value) variables[key] = expand(value);
      else if (valueFrom.fieldRef?.fieldPath === "metadata.name") variables[key] = name;
      else variables[key] = this.secret(valueFrom.secretKeyRef.name, valueFrom.secretKeyRef.key);
    }
    const environment = Object.entries({ ...variables, PATH }).map((pair) => pair.join("="));
    const words = [...command, ...args].map(expand);
    // Started by root, which a pod's is not, nginx would look for another user.
    if (command[0] === "nginx") words.push("-g", "user root;");
    const running = new Running(scope, ["env", "-i", ...environment, ...words]);
    running.child.stdout.on("data", (chunk) => running.child.stderr.emit("data", chunk));
    const { startupProbe, livenessProbe, readinessProbe } = pod.container;
    for (const probe of [startupProbe ?? livenessProbe, livenessProbe, readinessProbe])
      await until(running, () => passes(pod, probe));
    return running;
  }

  isReady(name: string): Promise<boolean> {
    return passes(this.pod(name), this.pod(name).container.readinessProbe);
  }

  private pod(name: string): Pod {
    return this.pods.get(name) ?? assert.fail(`there is no pod ${name}`);
  }

  /** Prepares a pod's volumes, and gives what turns the addresses and paths that it sees into local ones. */
  private mount(name: string, pod: Pod): (text: string) => string {
    const local: Record<string, string> = {};
    for (const { kind, metadata, spec } of this.objects)
      if (kind === "Service")
        local[`${metadata.name}:${spec.ports[0].port}`] = this.endpoints(metadata.name)[0];
    for (const port of pod.ports) local[port.containerPort] = port.local;
    local["0.0.0.0"] = "127.0.0.1";
    const maps: [string, string][] = [];
    for (const mount of pod.container.volumeMounts) {
      const { configMap, persistentVolumeClaim: claim } = pod.volumes.find(({ name }) => name === mount.name);
      if (claim) this.object("PersistentVolumeClaim", claim.claimName);
      // A router's file holds its own port, so each pod has a copy of a ConfigMap.
      const volume = claim?.claimName ?? `${name}/${mount.name}`;
      local[mount.mountPath] = this.folder(volume);
      if (configMap) maps.push([volume, configMap.name]);
    }
    const anyKey = new RegExp(
      Object.keys(local)
        .map((key) => key.replace(/\W/g, "\\$&"))
        .join("|"),
      "g",
    );
    const localise = (text: string): string => text.replace(anyKey, (key) => local[key]);
    for (const [volume, map] of maps) {
      const files = Object.entries<string>(this.object("ConfigMap", map).data);
      this.project(volume, Object.fromEntries(files.map(([file, text]) => [file, localise(text)])));
    }
    return localise;
  }
}

const localPort = (pod: Pod, name: string): number => pod.ports.find((port) => port.name === name).local;

function passes(pod: Pod, { httpGet, tcpSocket }: Json): Promise<boolean> {
  const port = localPort(pod, (httpGet ?? tcpSocket).port);
  const answer = httpGet
    ? fetch(`http://127.0.0.1:${port}${httpGet.path}`).then((response) => response.ok)
    : new Promise<boolean>((resolve, reject) => {
        const socket = connect(port, "127.0.0.1", () => resolve(socket.destroy().destroyed)).on(
          "error",
          reject,
        );
      });
  return answer.catch(() => false);
}
