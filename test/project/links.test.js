import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import t from 'tap';
import { ROOT } from '#support/paths.js';

const NOT_OURS = /^(\..*|node_modules|dist|bundle)$/;

function markdownFiles(directory) {
  return readdirSync(directory, { withFileTypes: true }).flatMap((entry) => {
    const path = join(directory, entry.name);
    if (entry.isDirectory()) return NOT_OURS.test(entry.name) ? [] : markdownFiles(path);
    return entry.name.endsWith('.md') ? [path] : [];
  });
}

const prose = (file) => readFileSync(file, 'utf8').replace(/^ *```.*?^ *```/gms, '');

/** The anchors that GitHub gives a page's headings. It numbers those that repeat. */
function anchors(file) {
  const slugs = [...prose(file).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
  return slugs.map((slug, index) => {
    const earlier = slugs.slice(0, index).filter((other) => other === slug).length;
    return earlier === 0 ? slug : `${slug}-${earlier}`;
  });
}

function relativeLinks(file) {
  const links = prose(file).match(/(?<=\]\()[^)\s]+(?=\))/g) ?? [];
  return links.filter((link) => !/^[a-z]+:/.test(link));
}

function resolves(file, link) {
  const [path, anchor] = link.split('#');
  const target = path === '' ? file : resolve(dirname(file), path);
  if (relative(ROOT, target).startsWith('..') || !existsSync(target)) return false;
  return anchor === undefined || (target.endsWith('.md') && anchors(target).includes(anchor));
}

t.test('every relative link and anchor in the Markdown files resolves', async (t) => {
  const links = markdownFiles(ROOT).flatMap((file) => relativeLinks(file).map((link) => ({ file, link })));
  const broken = links.filter(({ file, link }) => !resolves(file, link));
  t.ok(links.length > 100, 'the links are found');
  t.strictSame(
    broken.map(({ file, link }) => `${relative(ROOT, file)}: ${link}`),
    [],
  );
});
