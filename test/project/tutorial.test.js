// Its set-up is in full/package.test.js, and its last steps are in cluster/tutorial.test.js.
import t from 'tap';
import { lacks } from '#support/programs.js';
import { linkedProject } from '#support/project.js';
import { followPage } from '#support/tutorial.js';

t.test("the tutorial's commands print what it says", { skip: await lacks('npm') }, async (t) => {
  await followPage(await linkedProject(t, 'website'), t);
  t.ok(t.counts.total >= 8, 'the page has commands');
});
