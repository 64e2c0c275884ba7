// fflate's own unzipSync believes the declared sizes and checks no CRC, so damage would pass as data.
import { Inflate, ZipPassThrough } from "fflate/browser";
import { ValueError } from "../numeric/errors.ts";
import { pollInterrupt } from "../numeric/host-hooks.ts";
import {
  checkLimit,
  damaged,
  MAX_BYTES,
  MAX_TENSORS,
  startsWith,
  viewOf,
  wrongKind,
} from "./input.ts";

export interface ZipEntry {
  readonly name: string;
  readonly method: number;
  readonly isEncrypted: boolean;
  readonly crc: number;
  readonly size: number;
  readonly packed: Uint8Array;
}

const SIGNATURE = { entry: 0x02014b50, end: 0x06054b50, zip64Locator: 0x07064b50 };
const STORED = 0;
const DEFLATED = 8;
/** In a 32-bit field, it means that the value is in the entry's zip64 record. */
const SEE_ZIP64 = 0xffffffff;
/** Deflate expands at most 1,032 times, so one piece gives 17 MB at most. */
const PIECE_BYTES = 2 ** 14;
const LONGEST_COMMENT = 0xffff;

/** Reads a little-endian number. */
type Read = (at: number, size: 2 | 4 | 8) => number;

function readerOf(bytes: Uint8Array): Read {
  const view = viewOf(bytes);
  return (at, size) => {
    if (at + size > bytes.length) throw damaged("its directory points outside the file");
    if (size === 8) return Number(view.getBigUint64(at, true));
    return size === 2 ? view.getUint16(at, true) : view.getUint32(at, true);
  };
}

function findDirectory(bytes: Uint8Array, read: Read): { count: number; start: number } {
  const last = bytes.length - 22;
  for (let end = last; end >= Math.max(0, last - LONGEST_COMMENT); end--) {
    if (read(end, 4) !== SIGNATURE.end) continue;
    if (end < 20 || read(end - 20, 4) !== SIGNATURE.zip64Locator) {
      return { count: read(end + 10, 2), start: read(end + 16, 4) };
    }
    const record = read(end - 12, 8);
    return { count: read(record + 32, 8), start: read(record + 48, 8) };
  }
  if (!startsWith(bytes, "PK")) throw wrongKind(bytes, "an .npz file");
  throw new ValueError(
    "the file is truncated: its directory is missing. Save or download it again.",
  );
}

/** The unpacked size, the packed size and the position of the entry whose record is at `at`. */
function extentsOf(read: Read, at: number): number[] {
  const extras = at + 46 + read(at + 28, 2);
  let wide = extras;
  while (wide < extras + read(at + 30, 2) && read(wide, 2) !== 1) wide += 4 + read(wide + 2, 2);
  let taken = 0;
  return [24, 20, 42].map((offset) =>
    read(at + offset, 4) === SEE_ZIP64 ? read(wide + 4 + 8 * taken++, 8) : read(at + offset, 4),
  );
}

export function listZip(bytes: Uint8Array): ZipEntry[] {
  const read = readerOf(bytes);
  const utf8 = new TextDecoder();
  const { count, start } = findDirectory(bytes, read);
  checkLimit("the archive has", count, MAX_TENSORS, "entries");
  const entries: ZipEntry[] = [];
  let at = start;
  while (entries.length < count) {
    if (read(at, 4) !== SIGNATURE.entry) throw damaged("its directory is garbled");
    const [size, packedSize, local] = extentsOf(read, at);
    const dataStart = local + 30 + read(local + 26, 2) + read(local + 28, 2);
    const nameEnd = at + 46 + read(at + 28, 2);
    entries.push({
      name: utf8.decode(bytes.subarray(at + 46, nameEnd)),
      method: read(at + 10, 2),
      isEncrypted: (read(at + 8, 2) & 1) === 1,
      crc: read(at + 16, 4),
      size,
      packed: bytes.subarray(dataStart, dataStart + packedSize),
    });
    at = nameEnd + read(at + 30, 2) + read(at + 32, 2);
  }
  if (read(at, 4) === SIGNATURE.entry)
    throw damaged(`it has more than the ${count} entries it lists`);
  const total = (sizeOf: (entry: ZipEntry) => number): number =>
    entries.reduce((sum, entry) => sum + sizeOf(entry), 0);
  checkLimit(
    "the archive unpacks to",
    total(({ size }) => size),
    MAX_BYTES,
    "bytes",
  );
  if (total(({ packed }) => packed.length) > bytes.length) throw damaged("its entries overlap");
  return entries;
}

/** Stops as soon as the data outgrows its declared size. */
function inflate({ packed, size }: ZipEntry): Uint8Array {
  const data = new Uint8Array(size);
  let filled = 0;
  const stream = new Inflate((piece) => {
    data.set(piece, filled);
    filled += piece.length;
  });
  for (let at = 0; at < packed.length; at += PIECE_BYTES) {
    pollInterrupt();
    try {
      stream.push(packed.subarray(at, at + PIECE_BYTES), at + PIECE_BYTES >= packed.length);
    } catch {
      throw damaged(`its compressed data does not unpack to the ${size} bytes declared`);
    }
  }
  return data.subarray(0, filled);
}

function crcOf(data: Uint8Array): number {
  const file = new ZipPassThrough("");
  file.ondata = () => {};
  file.push(data, true);
  return file.crc >>> 0;
}

export function unpack(entry: ZipEntry): Uint8Array {
  const { method, isEncrypted, size, crc, packed } = entry;
  if (isEncrypted || (method !== STORED && method !== DEFLATED)) {
    const how = isEncrypted ? "encrypted" : `compressed by zip method ${method}`;
    throw new ValueError(`it is ${how}. Save it with numpy.savez or numpy.savez_compressed.`);
  }
  const data = method === STORED ? packed : inflate(entry);
  if (data.length !== size)
    throw damaged(`${size} bytes are declared, but ${data.length} are there`);
  if (crcOf(data) !== crc) throw damaged("the data does not match its checksum");
  return data;
}
