// Holds rendered pods against what their published image provides.
import { basename } from 'node:path';

const SHELL_WORDS = /^(?:while|do|done|case|esac|break|exit|\[|\w+=.*|#.*|)$/;

/** The first word of each command in a shell script. */
function programsIn(script) {
  return script
    .replaceAll('\\\n', ' ')
    .replace(/^\s*(?:#.*|[\d*]+\))/gm, '')
    .split(/[\n;|]|&&/)
    .map((command) => command.trim().split(/\s/)[0])
    .filter((word) => !SHELL_WORDS.test(word));
}

/** The programs that a container's command, probes and hooks name. `scripts` has the text of each file, by name. */
export function programsOf({ command, startupProbe, livenessProbe, readinessProbe, lifecycle = {} }, scripts = {}) {
  const actions = [startupProbe, livenessProbe, readinessProbe, ...Object.values(lifecycle)];
  const commands = [command, ...actions.map((action) => action?.exec?.command)].filter(Boolean);
  const named = commands.flatMap(([program, first, second]) =>
    program === '/bin/sh' ? [program, ...programsIn(first === '-c' ? second : scripts[basename(first)])] : [program],
  );
  return [...new Set(named)];
}

/** `facts` has the image's `tools`, and the paths that it `writes` and that its user does not own. */
export function checkAgainstImage(t, { spec: pod }, { tools, writes }, scripts) {
  for (const container of [...(pod.initContainers ?? []), ...pod.containers]) {
    const { name, image, volumeMounts = [] } = container;
    t.match(image, /^[^/]+\.[^/]+\//, `the image of ${name} names its registry`);
    const { runAsNonRoot, runAsUser } = { ...pod.securityContext, ...container.securityContext };
    t.ok(runAsNonRoot && runAsUser > 0, 'the kubelet can tell that the user is not root');
    const lacking = programsOf(container, scripts).filter((program) => !tools.includes(program));
    t.strictSame(lacking, [], 'the image has every program');
    const isWritable = ({ name: volume, readOnly }) =>
      !readOnly && pod.volumes.some((v) => v.name === volume && v.emptyDir);
    const writable = volumeMounts.filter(isWritable).map(({ mountPath }) => mountPath);
    t.strictSame(
      writes.filter((path) => !writable.includes(path)),
      [],
      'what it writes is a volume',
    );
  }
}
