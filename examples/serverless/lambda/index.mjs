// Keelhook on AWS Lambda, behind a function URL, API Gateway or a load balancer.
import awsLambdaFastify from '@fastify/aws-lambda';
import Fastify from 'fastify';
import { operators } from 'keelhook';
import { keelhookPlugin } from 'keelhook/server';

const app = Fastify({ logger: true });
app.register(keelhookPlugin, {
  // The same as `keelhook manifests --operators presto` registers. Add your own kinds here, and any `policies`.
  operators: operators.filter(({ definition }) => definition.name === 'presto'),
  token: process.env.KEELHOOK_TOKEN,
  kubeconfig: { text: process.env.KEELHOOK_KUBECONFIG_TEXT },
});

export const handler = awsLambdaFastify(app, { decorateRequest: false });

// While Lambda initialises the function, so that wrong options fail there, and the first call need not wait.
await app.ready();
