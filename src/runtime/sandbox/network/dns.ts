const HEADER_BYTES = 12;
const TYPE_A = 1;
const NO_SUCH_NAME = 3;

export interface Query {
  name: string;
  /** The response: that the name has this IPv4 address and no other record, or that there is no such name. */
  answer(address: string | undefined): Buffer;
}

/** Reads the one question of a DNS query (RFC 1035), or gives `undefined` if it is none. A name that no host could have is empty. */
export function parseQuery(packet: Buffer): Query | undefined {
  if (packet.length <= HEADER_BYTES || packet.readUInt8(2) >= 0x08 || packet.readUInt16BE(4) !== 1) return undefined;
  const labels: string[] = [];
  let offset = HEADER_BYTES;
  for (let length = packet[offset]; length; length = packet[offset]) {
    labels.push(packet.toString('latin1', offset + 1, offset + 1 + length));
    offset += 1 + length;
  }
  const end = offset + 5;
  if (end > packet.length) return undefined;
  const isHostName = offset - HEADER_BYTES < 255 && labels.every((label) => /^[\w-]{1,63}$/.test(label));

  return {
    name: isHostName ? labels.join('.').toLowerCase() : '',
    answer(address) {
      const hasRecord = address !== undefined && packet.readUInt16BE(offset + 1) === TYPE_A;
      const header = [0x85, 0x80 | (address ? 0 : NO_SUCH_NAME), 0, 1, 0, Number(hasRecord), 0, 0, 0, 0];
      // The question's name, type A, class IN, a lifetime of 0, and four bytes.
      const record = hasRecord ? [0xc0, HEADER_BYTES, 0, TYPE_A, 0, 1, 0, 0, 0, 0, 0, 4, ...address.split('.')] : [];
      return Buffer.concat([
        packet.subarray(0, 2),
        Buffer.from(header),
        packet.subarray(HEADER_BYTES, end),
        Buffer.from(record.map(Number)),
      ]);
    },
  };
}
