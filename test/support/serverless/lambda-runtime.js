// Does Lambda's part for the module and the export that its arguments name: each request on PORT becomes an event.
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { answerOf, LAMBDA_EVENTS } from './lambda-events.js';

const [file, name] = process.argv.slice(2);
const { [name]: handler } = await import(pathToFileURL(file));

createServer(async (request, response) => {
  const { method, url, headers } = request;
  const event = LAMBDA_EVENTS['a function URL']({ method, url, headers, body: await buffer(request) });
  const answer = answerOf(await handler(event, {}));
  response.writeHead(answer.status, answer.headers).end(answer.body);
}).listen(process.env.PORT, '127.0.0.1');
