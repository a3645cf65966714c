import t from 'tap';
import { describeFinding, holdsParent, isProblem } from '#dist/kit/base/findings.js';
import { checkHeapInLimit, checkJvmArguments, jvmArguments, wholeJvmOptions } from '#dist/kit/index.js';

const given = (...flags) => jvmArguments(flags, ['flags']);
const ours = (...flags) => jvmArguments(flags);
const line = (text) => [{ text, path: ['file'], line: 3 }];
const judge = (all, limit) => [...checkJvmArguments(all), ...checkHeapInLimit(all, limit)];

t.test('an option of two words stays whole, however often it occurs', async (t) => {
  t.strictSame(wholeJvmOptions(['--add-opens', 'a/b=c', '-Xmx1g', '--add-opens', 'd/e=f', '-Da=b -cp', '/lib']), [
    '--add-opens a/b=c',
    '-Xmx1g',
    '--add-opens d/e=f',
    '-Da=b -cp /lib',
  ]);
  t.strictSame(wholeJvmOptions(['-p', '-p', '-p', '-p']), ['-p -p', '-p -p'], 'a value takes no value');
});

t.test('what a JVM cannot run with is denied, and holds no stored parent', async (t) => {
  for (const [all, expected, limit] of [
    [given('--add-opens', 'a/b=c', 'hunter2'), "flags[2]: must start with '-'"],
    [given('-Dpassword=two hunter2'), "flags[0]: must start with '-'"],
    [given('-server', '--add-opens'), 'flags[1]: --add-opens must be followed by its value'],
    [[...given('-cp'), ...ours('-Da=b')], 'flags[0]: -cp must be followed by its value'],
    [line('--add-opens a/b=hunter2'), 'file: line 3: reaches the JVM as one argument'],
    [line('-XX:+UseG1GC -Da=hunter2'), 'file: line 3: reaches the JVM as one argument'],
    [given('-Xms1GB', '-Xms1g'), 'flags[0]: -Xms must be followed by a size'],
    [given('-Xmx512'), 'flags[0]: -Xmx512 is too small a heap'],
    [given('-Xms2g', '-Xmx4g', '-XX:MaxHeapSize=2047m'), 'flags[0]: -Xms2g is above -XX:MaxHeapSize=2047m'],
    [[...given('-Xms2g'), ...ours('-Xmx1g')], 'flags[0]: -Xms2g is above the default -Xmx1g'],
    [[...ours('-Xms2g'), ...given('-Xmx1g')], 'flags[0]: the default -Xms2g is above -Xmx1g'],
    [[...ours('-XX:+UseG1GC'), ...given('-XX:+UseZGC')], 'flags[0]: a JVM takes one collector, but G1 and Z'],
    [given('-Xms1g', '-Xmx2g'), 'flags[1]: -Xmx2g must be below the memory limit of 2Gi', '2Gi'],
    [given('-Xms2000m'), 'flags[0]: -Xms2000m must be below the memory limit of 2G', '2G'],
  ]) {
    const findings = judge(all, limit);
    t.match(findings.filter(isProblem).map(describeFinding), { length: 1, 0: expected }, expected);
    t.notOk(findings.some(holdsParent));
    t.notMatch(JSON.stringify(findings), 'hunter2');
  }
});

t.test('options that became part of a value bring a warning', async (t) => {
  t.match(judge(line('-Da=b -Xmx4g')), { length: 1, 0: { severity: 'warning', code: 'NoEffect' } });
});

t.test('what a JVM runs with passes in silence', async (t) => {
  for (const [all, limit] of [
    [given('--add-opens', 'a/b=c', '--add-opens d/e=f', '--add-opens=g/h=i', '@/etc/options')],
    [given('$MORE', '-Xmx${HEAP}', '-Xms8g'), '16Gi'],
    [given('-Xms4g', '-Xms1g', '-Xmx1024m'), '1025Mi'],
    [given('-Xmx1t'), '0'],
    [[...ours('-XX:+UseG1GC'), ...given('-XX:-UseG1GC', '-XX:+UseZGC', '-XX:+UseZGC')]],
    [ours('-Xms2g', '-Xmx1g'), '1Gi'],
    [line('-XX:OnOutOfMemoryError=kill -9 %p')],
    [line('-Dname=two words')],
  ]) {
    t.strictSame(judge(all, limit), [], all.map(({ text }) => text).join(' '));
  }
});
