// A reverse proxy that serves a hub under a path, and tells it nothing of that.
import { once } from 'node:events';
import http from 'node:http';

/** Gives the hub's address at the proxy, with no slash at its end. */
export async function proxyAt(t, hub, prefix, { strips }) {
  const server = http.createServer((request, response) => {
    if (!request.url.startsWith(prefix)) return response.writeHead(404).end();
    const path = strips ? request.url.slice(prefix.length).replace(/^\/?/, '/') : request.url;
    const onward = http.request(hub.url, { path, method: request.method, headers: request.headers, agent: false }, (answer) => {
      response.writeHead(answer.statusCode, answer.headers).flushHeaders();
      answer.on('error', () => response.destroy()).pipe(response);
    });
    response.on('close', () => onward.destroy());
    request.pipe(onward.on('error', () => response.destroy()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}${prefix}`;
}
