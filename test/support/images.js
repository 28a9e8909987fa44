import { crc32, deflateSync } from 'node:zlib';

/** A real, black PNG. */
export function png(width, height) {
  const u32 = (value) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex');
  const section = (name, data) => {
    const body = Buffer.concat([Buffer.from(name), data]);
    return Buffer.concat([u32(data.length), body, u32(crc32(body))]);
  };
  return Buffer.concat([
    Buffer.from('89504e470d0a1a0a', 'hex'),
    section('IHDR', Buffer.concat([u32(width), u32(height), Buffer.of(8, 0, 0, 0, 0)])),
    section('IDAT', deflateSync(Buffer.alloc((width + 1) * height))),
    section('IEND', Buffer.alloc(0)),
  ]);
}
