import t from 'tap';
import { DRIVER } from '#support/drivers/index.js';
import { lacksControlPlane } from '#support/lab/index.js';
import { lambdaProcess } from '#support/serverless/examples.js';
import { scaleFromZero } from '#support/serverless/scenario.js';

await t.test(`the Lambda example, with a public CA, under ${DRIVER}`, { skip: await lacksControlPlane() }, (t) =>
  scaleFromZero(t, { programFor: (_lab, secrets) => lambdaProcess(secrets), idleSeconds: 1, quietSeconds: 1 }),
);
