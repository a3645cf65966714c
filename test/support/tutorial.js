// The tutorial's own files and commands, read from its page.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './paths.js';
import { shell } from './project.js';

const page = readFileSync(join(ROOT, 'docs', 'extend', 'tutorial.md'), 'utf8');

/** Each fenced block in order, with the file that a line "Save this as `NAME`:" or "`NAME` holds:" names for it. */
const blocks = [...page.matchAll(/(?:(Save this as )?`([^`\n]+)`(?: holds)?:\n\n)?^```(\w+)\n(.*?)^```/gms)].map(
  ([, save, file, language, text]) => ({ isSaved: save !== undefined, file, language, text }),
);

export const SOURCE = blocks.find(({ language }) => language === 'ts').file;

/** The shell block that starts with these words. */
export function linesOf(start) {
  return blocks.find(({ language, text }) => language === 'sh' && text.startsWith(start)).text;
}

function patched(source, diff) {
  return diff.split(/^@@\n/m).reduce((text, hunk) => {
    const [before, after] = [/^\+.*\n/gm, /^-.*\n/gm].map((other) =>
      hunk.replace(other, '').replace(/^./gm, '').trimEnd(),
    );
    if (text.split(before).length !== 2) throw new Error(`the file does not have this once: ${before}`);
    return text.replace(before, () => after);
  }, source);
}

/** Makes the page's edits in a new project. With `t`, also runs its commands and checks what they print. */
export async function followPage(directory, t) {
  const source = join(directory, SOURCE);
  for (const { isSaved, file, language, text } of blocks) {
    if (isSaved) writeFileSync(join(directory, file), text);
    if (language === 'diff') writeFileSync(source, patched(readFileSync(source, 'utf8'), text));
    if (language === 'ts') t?.equal(readFileSync(source, 'utf8'), text, 'the page shows the file that init makes');
    if (language !== 'console' || t === undefined) continue;
    for (const [, command, output] of text.matchAll(/^\$ (.*)\n((?:(?!\$ ).*\n)*)/gm)) {
      t.equal((await shell(directory, command)).stdout, output, command);
    }
  }
}
