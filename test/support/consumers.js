// Reads rendered children as the programs in a pod would, with a real shell and stubs in place of those programs.
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { configOf } from './hazelcast/index.js';
import { scratch } from './paths.js';
import { run } from './processes.js';

/** Text that runs this program has become code. */
export const TRAP = 'trap_sprung';

const RECORD = `printf '%s\\0' "$@" >>"$CALLS"`;
const STUBS = { [TRAP]: ': >"$SPRUNG"', java: RECORD, cp: RECORD, 'zkCli.sh': `${RECORD}; echo '[bookkeeper]'` };

/** Pravega's entry point appends some variables to JAVA_OPTS unquoted, and its start script evaluates the result. */
const PRAVEGA_START = `for name in $APPENDED; do JAVA_OPTS="$JAVA_OPTS -D$name=$(printenv "$name")"; done
eval "set -- $JAVA_OPTS $BOOKIE_MEM_OPTS $BOOKIE_GC_OPTS $BOOKIE_GC_LOGGING_OPTS $BOOKIE_EXTRA_OPTS"
java "$@"`;
const HAZELCAST_START = 'java $JAVA_OPTS';

/** As the kubelet does, where every variable that is named has a value. */
const expanded = (text) => text.replace(/\$\$|\$\([^)]*\)/g, (found) => (found === '$$' ? '$' : 'EXPANDED'));
const envOf = ({ env = [] }) => Object.fromEntries(env.map(({ name, value = '' }) => [name, expanded(value)]));

/** A name and one argument, which is a plain word or in double quotes. Anything else could be read as more. */
function asRedisReads(line) {
  const [, name, word, quoted] = /^([\w.-]+) (?:([\w.-]+)|"((?:[^"\\]|\\["\\])*)")$/.exec(line) ?? [];
  return name === undefined ? { isInScript: true } : { name, value: word ?? quoted.replace(/\\(.)/g, '$1') };
}

/** Returns a function from children to what their programs get, for the inputs that hold `token`. */
export function consumers(t, token) {
  const root = scratch(t);
  const [bin, calls, sprung] = ['bin', 'calls', 'sprung'].map((name) => join(root, name));
  mkdirSync(bin);
  for (const [name, body] of Object.entries(STUBS)) {
    writeFileSync(join(bin, name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  }
  const holds = (value) => JSON.stringify(value).includes(token);

  async function shell(args, variables) {
    if (!holds([args, variables])) return [];
    rmSync(sprung, { force: true });
    writeFileSync(calls, '');
    const env = { ...variables, PATH: `${bin}:/usr/bin:/bin`, CALLS: calls, SPRUNG: sprung };
    const { code } = await run('/bin/sh', args, { env, cwd: root });
    return [{ code, isSprung: existsSync(sprung), words: readFileSync(calls, 'utf8').split('\0') }];
  }

  async function ofContainer(container) {
    const { command = [], readinessProbe, livenessProbe, lifecycle } = container;
    const checks = [readinessProbe, livenessProbe, lifecycle?.preStop].map((action) => action?.exec?.command ?? []);
    if (holds([checks, command.slice(0, 3)])) return [{ isInScript: true }];
    if (container.name === 'hazelcast')
      return shell(['-c', HAZELCAST_START], { JAVA_OPTS: envOf(container).JAVA_OPTS });
    return command[1] === '-c' ? shell(command.slice(1).map(expanded), envOf(container)) : [];
  }

  async function ofConfigMap({ data = {} }) {
    const textsOf = (pattern) => Object.entries(data).flatMap(([name, text]) => (pattern.test(name) ? text : []));
    if (holds(textsOf(/\.sh$/))) return [{ isInScript: true }];
    const directives = textsOf(/\.conf$/).flatMap((text) => text.split(/[\r\n]/).filter(holds));
    if (directives.length > 0) return directives.map(asRedisReads);
    if (data.ZK_URL === undefined) return [];
    const names = Object.keys(data);
    const APPENDED = names.filter((name) => /^(?:ZK_URL|CONTROLLER_URL|HDFS_|EXTENDEDS3_)/.test(name)).join(' ');
    const lines = names
      .filter((name) => name.startsWith('BK_'))
      .flatMap((name) => `${name}=${data[name]}`.split(/[\r\n]/));
    return [...(await shell(['-c', PRAVEGA_START], { ...data, APPENDED })), ...(holds(lines) ? [lines] : [])];
  }

  return async (children) => {
    const seen = [];
    for (const child of children) {
      if (child.kind === 'ConfigMap') seen.push(...(await ofConfigMap(child)));
      if (child.data?.['hazelcast.yaml']) seen.push(...[configOf(child)].filter(holds));
      const { containers = [], initContainers = [] } = child.spec?.template?.spec ?? {};
      for (const container of [...initContainers, ...containers]) seen.push(...(await ofContainer(container)));
    }
    return seen;
  };
}
