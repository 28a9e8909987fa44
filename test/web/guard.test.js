import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { isPublicAddress } from '../../src/runtime/base/net/public-address.ts';
import { checkedAddresses } from '../../src/runtime/features/web/address.ts';
import { fetchPage } from '../../src/runtime/features/web/fetch.ts';
import { redirect, startSite, startWeb, webOptions } from '../support/web.js';

const answering = (...addresses) =>
  vi.fn(async () => addresses.map((address) => ({ address, family: address.includes(':') ? 6 : 4 })));
const words = (text) => text.trim().split(/\s+/);
const LOOPBACK_RANGE = 'web { allow_private_hosts = ["127.0.0.1/32"] }';

// These only classify text. Nothing is contacted.
test.each(
  words(`0.0.0.0 10.1.2.3 100.64.0.1 100.127.255.255 127.9.9.9 169.254.1.1 172.31.0.1 192.168.0.1 198.19.0.1
  224.0.0.1 255.255.255.255 2130706433 0x7f.1 0177.0.0.1 127.1 127.0.0.1. １２７.０.０.１ 0 [::] [::1] [::ffff:127.0.0.1]
  [::ffff:a00:1] [::127.0.0.1] [64:ff9b::10.0.0.1] [64:ff9b:1::1] [2002:7f00:1::] [2001::1] [fd00::1] [fe80::1] [fec0::1] [ff02::1]`),
)('%s is refused', (host) =>
  expect(checkedAddresses(new URL(`http://${host}/`), [], answering())).rejects.toThrow('private or reserved'),
);

test.each(words('1.2.3.4 100.128.0.1 172.32.0.1 2600::1 64:ff9b::102:304'))('%s is public', (address) =>
  expect(isPublicAddress(address)).toBe(true),
);

test('one private address among several is enough', () =>
  expect(checkedAddresses(new URL('http://a.test'), [], answering('1.2.3.4', 'fe80::1%eth0'))).rejects.toThrow(
    'fe80::1',
  ));

test('a private site is not contacted: directly, by a name, or by a redirect', async () => {
  const closed = await startSite({ '/': 'secret' });
  const web = await startWeb({ pages: { '/': redirect(closed.url) } });
  const options = { ...webOptions(web.config), resolve: answering('127.0.0.1') };
  for (const url of [closed.url, `http://a.test:${closed.port}`, web.url])
    await expect(fetchPage(url, options)).rejects.toMatchObject({
      suggestion: expect.stringContaining('allow_private_hosts'),
    });
  expect([web.requests.length, closed.requests.length]).toEqual([1, 0]);
});

test('the connection goes to the address that was checked', async () => {
  const site = await startSite({ '/': 'here' });
  const resolve = answering('127.0.0.1');
  const page = await fetchPage(`http://a.test:${site.port}`, { ...webOptions(LOOPBACK_RANGE), resolve });
  expect([page.text, site.requests[0].headers.host, resolve.mock.calls]).toEqual([
    'here',
    `a.test:${site.port}`,
    [['a.test']],
  ]);
});

test('a proxy is given the checked address, and never a private one', async () => {
  const site = await startSite({ '/': 'here' });
  const asked = [];
  let hello = '';
  // Whatever it is asked for, it connects only to the site.
  const proxy = createServer().on('connect', ({ url }, client) => {
    asked.push(url);
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    client.once('data', (bytes) => {
      hello = bytes.toString('latin1');
    });
    const remote = connect(site.port, '127.0.0.1').on('error', () => {});
    client
      .on('error', () => {})
      .pipe(remote)
      .pipe(client);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  const env = { all_proxy: `http://127.0.0.1:${proxy.address().port}` };
  vi.stubEnv('all_proxy', env.all_proxy);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    proxy.close();
  });
  const host = `a.test:${site.port}`;
  const resolve = answering('127.0.0.1');
  await expect(fetchPage(`http://${host}`, { ...webOptions('', env), resolve })).rejects.toThrow('private');
  expect(asked).toEqual([]);

  const options = { ...webOptions(LOOPBACK_RANGE, env), resolve };
  expect((await fetchPage(`http://${host}`, options)).text).toBe('here');
  expect(site.requests[0].headers.host).toBe(host);
  // The site speaks no TLS, but the handshake shows which name would be verified.
  await expect(fetchPage(`https://${host}`, options)).rejects.toThrow('Could not read');
  expect(hello).toContain('a.test');
  expect(asked).toEqual([site.host, site.host]);
});
