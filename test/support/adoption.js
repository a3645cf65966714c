// `adopt` and doctor's check of children, on objects in memory. Unlike an API server, this refuses no update.
import { adopt } from '#dist/admin/adopt/index.js';
import { checkChildren } from '#dist/admin/doctor/children.js';
import { sameType } from '#dist/kit/kube/objects.js';
import { mergePatch } from '#dist/model/kubectl-apply.js';
import { patched } from '#dist/model/patches.js';

export class MemoryAdmin {
  /** As `kind name`, in order. */
  written = [];

  constructor(operator, objects) {
    Object.assign(this, { operator, objects: structuredClone(objects) });
  }

  find(kind, name) {
    return this.objects.find((object) => object.kind === kind && object.metadata.name === name);
  }

  async list(type) {
    return this.objects.filter((object) => sameType(object, type));
  }

  async patch({ kind }, { metadata: { name } }, change, isDryRun) {
    const live = this.find(kind, name);
    const changed = change.merge ? mergePatch(live, change.merge) : patched(live, change.operations);
    if (isDryRun) return changed;
    this.written.push(`${kind} ${name}`);
    return (this.objects[this.objects.indexOf(live)] = changed);
  }

  async adopt(apply = false) {
    const lines = [];
    const isOk = await adopt({ api: this, operators: [this.operator], apply, report: (line) => lines.push(line) });
    const text = lines.join('\n');
    const linesOf = (verb) => [...text.matchAll(new RegExp(`^  ${verb} +(.*)`, 'gm'))].map(([, rest]) => rest);
    return { isOk, text, linesOf, blocked: linesOf('blocked') };
  }

  async doctor() {
    return [await checkChildren({ api: this, operators: [this.operator] })].flat();
  }
}
