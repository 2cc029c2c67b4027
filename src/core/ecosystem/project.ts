import { existsSync } from 'node:fs';
import path from 'node:path';
import { gitList } from '../git/git';
import type { Repository } from '../git/repository';
import { readBlob } from '../git/trees';
import { findProgram } from '../process/host';
import { readSlice } from '../store/files';

const MAX_FILE_BYTES = 32 * 1024 * 1024;

/** The files of a repository: those of the user's checkout, or those of a commit. */
export interface Source {
  /** The user's checkout, which has the ignored files. */
  root: string;
  files: string[];
  /** Without a BOM, and with LF line endings. Empty for a file that is not there. */
  read(file: string): Promise<string>;
  /** A container has programs of its own, so this machine's say nothing. */
  isInContainer: boolean;
}

export async function checkoutSource(root: string, isInContainer = false): Promise<Source> {
  const files = await gitList(root, ['ls-files', '-z', '--cached', '--others', '--exclude-standard']);
  return { root, files, isInContainer, read: once((file) => readText(path.join(root, file))) };
}

export async function commitSource(repository: Repository, commit: string, isInContainer = false) {
  const { root } = repository;
  const files = await gitList(root, ['ls-tree', '-r', '-z', '--name-only', commit]);
  const read = once(async (file) => decode(await readBlob(repository, commit, file)));
  return { root, files, isInContainer, read } satisfies Source;
}

/** Empty for anything that cannot be read as a file, which is for the tool that owns it to report. */
export function readText(file: string): Promise<string> {
  return readSlice(file, 0, MAX_FILE_BYTES).then(
    ({ bytes }) => decode(bytes),
    () => '',
  );
}

/** One folder of a source. Its methods take paths below that folder. */
export class Project {
  private listed?: string[];

  constructor(
    readonly source: Source,
    /** Empty for the repository's root. */
    readonly folder = '',
  ) {}

  /** At any depth, and not the ignored ones. */
  get files(): string[] {
    const prefix = this.folder && `${this.folder}/`;
    return (this.listed ??= this.source.files.flatMap((file) =>
      file.startsWith(prefix) ? file.slice(prefix.length) : [],
    ));
  }

  /** The folders above it, the nearest first. */
  get ancestors(): Project[] {
    if (!this.folder) return [];
    const parent = new Project(this.source, folderOf(this.folder));
    return [parent, ...parent.ancestors];
  }

  has(file: string): boolean {
    return this.files.includes(file);
  }

  /** In the user's checkout, ignored or not. */
  hasOnDisk(file: string): boolean {
    return existsSync(this.onDisk(file));
  }

  onDisk(file: string): string {
    return path.join(this.source.root, this.folder, file);
  }

  read(file: string): Promise<string> {
    return this.source.read(path.posix.join(this.folder, file));
  }

  async hasProgram(name: string): Promise<boolean> {
    return this.source.isInContainer || (await findProgram(name)) !== undefined;
  }
}

export function folderOf(file: string): string {
  return file.slice(0, Math.max(0, file.lastIndexOf('/')));
}

function decode(bytes: Buffer | undefined): string {
  return new TextDecoder().decode(bytes).replace(/\r\n?/g, '\n');
}

function once(read: Source['read']): Source['read'] {
  const known = new Map<string, Promise<string>>();
  return (file) => known.get(file) ?? known.set(file, read(file)).get(file) ?? read(file);
}
