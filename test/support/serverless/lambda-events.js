// An HTTP request as the event that each of Lambda's front ends makes of it, and the result as an answer.

/** Each takes `{ method, url, headers, body }`, with the body as a Buffer. */
export const LAMBDA_EVENTS = {
  'a function URL': ({ method, url, ...rest }) => {
    const { pathname, search, searchParams } = new URL(url, 'https://localhost');
    return {
      version: '2.0',
      routeKey: '$default',
      rawPath: pathname,
      rawQueryString: search.slice(1),
      queryStringParameters: Object.fromEntries(searchParams),
      requestContext: { stage: '$default', http: { method, path: pathname, sourceIp: '127.0.0.1' } },
      ...contentOf(rest),
    };
  },
  'API Gateway': (request) => versionOne(request, { stage: 'live', resourcePath: '/{proxy+}' }),
  'a load balancer': (request) => versionOne(request, { elb: { targetGroupArn: 'keelhook' } }),
};

function versionOne({ method, url, ...rest }, requestContext) {
  const { pathname, searchParams } = new URL(url, 'https://localhost');
  const queryStringParameters = Object.fromEntries(searchParams);
  return { httpMethod: method, path: pathname, queryStringParameters, requestContext, ...contentOf(rest) };
}

function contentOf({ headers, body }) {
  const isBase64Encoded = !/^(?:application\/json|text\/)/.test(headers['content-type']);
  return { headers, isBase64Encoded, body: body?.length ? body.toString(isBase64Encoded ? 'base64' : 'utf8') : null };
}

export function answerOf({ statusCode, headers, body, isBase64Encoded }) {
  return { status: statusCode, headers, body: Buffer.from(body, isBase64Encoded ? 'base64' : 'utf8') };
}
