import { sameJson } from '#dist/kit/base/json.js';
import { hasLabels, sameType } from '#dist/kit/kube/objects.js';
import { isSelected } from '#dist/kit/kube/selectors.js';
import { planWrites, withControllerLabel } from '#dist/model/apply.js';
import { ignore } from '../lab/api.js';
import { hookCaller } from './stand-in-hooks.js';

const COMMON_KEYS = ['status', 'resyncAfterSeconds', 'finalized'];
const DECORATOR_MARK = 'metacontroller.k8s.io/decorator-controller';

const ownerOf = ({ metadata }) => metadata.ownerReferences?.find(({ controller }) => controller)?.uid;
const withMetadata = (object, metadata) => ({ ...object, metadata: { ...object.metadata, ...metadata } });

/** One pass of a CompositeController or DecoratorController over one parent. */
export class Controller {
  #rules = new Map();

  static async start(standIn, object) {
    const { kind, metadata, spec } = object;
    const isDecorator = kind === 'DecoratorController';
    const childTypes = spec.childResources ?? spec.attachments ?? [];
    if (
      childTypes.some(({ updateStrategy }) => !['InPlace', 'OnDelete'].includes(updateStrategy?.method)) ||
      !(isDecorator || spec.generateSelector)
    ) {
      throw new Error('the stand-in knows only InPlace and OnDelete, and generated selectors');
    }
    const replyKeys = [...COMMON_KEYS, ...(isDecorator ? ['attachments', 'labels', 'annotations'] : ['children'])];
    const caller = (name, keys) => spec.hooks[name] && hookCaller(standIn.api, standIn.signal, spec.hooks[name], keys);
    const childViews = await Promise.all(childTypes.map((type) => standIn.watch(type)));
    return Object.assign(new Controller(), {
      standIn,
      object,
      isDecorator,
      api: standIn.api,
      finalizer: `metacontroller.io/${kind.toLowerCase()}-${metadata.name}`,
      parentView: await standIn.watch(spec.parentResource ?? spec.resources[0]),
      selectors: spec.resources?.[0],
      childViews,
      onDelete: childViews.filter((_view, index) => childTypes[index].updateStrategy.method === 'OnDelete'),
      hooks: {
        sync: await caller('sync', replyKeys),
        finalize: await caller('finalize', replyKeys),
        customize: await caller('customize', ['relatedResources']),
      },
    });
  }

  parents() {
    return [...this.parentView.cache.values()].filter(
      ({ metadata }) => isSelected(metadata, this.selectors) || metadata.finalizers?.includes(this.finalizer),
    );
  }

  /** Changes whenever anything changes that should wake this parent. */
  fingerprint(parent) {
    const related = this.#related(parent).flatMap(({ objects }) => objects);
    return [parent, ...this.#candidates(parent), ...related].map(({ metadata }) => metadata.resourceVersion).join();
  }

  /** Returns the reply's `resyncAfterSeconds`. */
  async sync(cached) {
    const parent = await this.#syncFinalizer(cached);
    const children = await this.#claim(parent);
    await this.#customize(parent);
    const finalizing = Boolean(
      this.hooks.finalize && (parent.metadata.deletionTimestamp || !isSelected(parent.metadata, this.selectors)),
    );
    const ofType = (view) => ({ view, objects: children.filter((child) => sameType(child, view)) });
    const [parentKey, childrenKey] = this.isDecorator ? ['object', 'attachments'] : ['parent', 'children'];
    const reply = await this.hooks[finalizing ? 'finalize' : 'sync']({
      controller: this.object,
      [parentKey]: parent,
      [childrenKey]: wireMap(this.childViews.map(ofType)),
      related: wireMap(this.#related(parent)),
      finalizing,
    });
    await (this.isDecorator ? this.#decorate(parent, children, reply) : this.#compose(parent, children, reply));
    return reply.resyncAfterSeconds;
  }

  async #syncFinalizer(parent) {
    const { finalizers = [], deletionTimestamp } = parent.metadata;
    if (finalizers.includes(this.finalizer) === Boolean(this.hooks.finalize)) return parent;
    if (!this.hooks.finalize) return this.#rewrite(parent, (live) => this.#withoutFinalizer(live));
    if (deletionTimestamp) return parent;
    const added = (live) => [...new Set([...(live.metadata.finalizers ?? []), this.finalizer])];
    return this.#rewrite(parent, (live) => withMetadata(live, { finalizers: added(live) }));
  }

  #withoutFinalizer(parent) {
    return withMetadata(parent, { finalizers: parent.metadata.finalizers?.filter((name) => name !== this.finalizer) });
  }

  /** Reads, changes and writes back, again on a conflict. */
  async #rewrite(object, change, subresource) {
    for (;;) {
      const live = await this.api.reread(object);
      if (live?.metadata.uid !== object.metadata.uid) return object;
      const changed = change(live);
      const written = sameJson(changed, live) ? live : await this.api.update(changed, subresource).catch(ignore(409));
      if (written) return written;
    }
  }

  #isSelected(parent, child) {
    if (this.isDecorator) return child.metadata.annotations?.[DECORATOR_MARK] === this.object.metadata.name;
    return hasLabels(child, { 'controller-uid': parent.metadata.uid });
  }

  #candidates(parent) {
    const { namespace, uid } = parent.metadata;
    const isAdoptable = (child) => !this.isDecorator && ownerOf(child) === undefined && this.#isSelected(parent, child);
    return this.childViews
      .flatMap(({ cache }) => [...cache.values()])
      .filter(
        (child) =>
          (!namespace || child.metadata.namespace === namespace) && (ownerOf(child) === uid || isAdoptable(child)),
      );
  }

  async #claim(parent) {
    const { apiVersion, kind, metadata } = parent;
    const owner = {
      apiVersion,
      kind,
      name: metadata.name,
      uid: metadata.uid,
      controller: true,
      blockOwnerDeletion: true,
    };
    const setOwner = (child, ours) =>
      this.#rewrite(child, (live) => {
        const others = (live.metadata.ownerReferences ?? []).filter(({ uid }) => uid !== owner.uid);
        return withMetadata(live, { ownerReferences: [...others, ...ours] });
      });
    const claimed = [];
    for (const child of this.#candidates(parent)) {
      const [isOwned, isMarked] = [ownerOf(child) === owner.uid, this.#isSelected(parent, child)];
      if (isOwned && isMarked) claimed.push(child);
      else if (this.isDecorator || metadata.deletionTimestamp) continue;
      else if (isOwned) await setOwner(child, []);
      else if (!child.metadata.deletionTimestamp) claimed.push(await setOwner(child, [owner]));
    }
    return claimed;
  }

  async #customize(parent) {
    if (!this.hooks.customize || this.#rules.has(rulesKey(parent))) return;
    const { relatedResources } = await this.hooks.customize({ controller: this.object, parent });
    const watched = relatedResources.map(async (rule) => ({ rule, view: await this.standIn.watch(rule) }));
    this.#rules.set(rulesKey(parent), await Promise.all(watched));
  }

  #related(parent) {
    return (this.#rules.get(rulesKey(parent)) ?? []).map(
      ({ view, rule: { namespace, names = [], labelSelector } }) => ({
        view,
        objects: [...view.cache.values()]
          .filter(({ metadata }) => namespace === undefined || metadata.namespace === namespace)
          .filter(({ metadata }) => names.length === 0 || names.includes(metadata.name))
          .filter((object) => hasLabels(object, labelSelector?.matchLabels ?? {})),
      }),
    );
  }

  async #compose(cached, children, reply) {
    const parent = reply.finalized ? await this.#rewrite(cached, (live) => this.#withoutFinalizer(live)) : cached;
    const desired = (reply.children ?? []).map((child) => withControllerLabel(parent, child));
    const failures = reply.finalized ? [] : await this.#manage(parent, children, desired);
    const status = { ...reply.status, observedGeneration: parent.metadata.generation };
    await this.#rewrite(parent, (live) => ({ ...live, status }), '/status').catch(ignore(404));
    if (failures.length === 0) return;
    const { kind, metadata } = parent;
    const lead = `can't reconcile children for ${kind} ${metadata.namespace}/${metadata.name}`;
    throw Object.assign(new Error(`${lead}: ${failures.join('; ')}`), { resyncAfterSeconds: reply.resyncAfterSeconds });
  }

  /** Writes with the cached resourceVersion, and drops the rest of a pass that turns out to be stale. */
  async #decorate(cached, children, reply) {
    const isStatusChanged = reply.status && !sameJson(reply.status, cached.status);
    const write = (object, subresource) => this.api.update(object, subresource).catch(ignore(404, 409));
    const parent = isStatusChanged ? await write({ ...cached, status: reply.status }, '/status') : cached;
    if (!parent) return;
    const annotated = withMetadata(parent, {
      labels: merged(parent.metadata.labels, reply.labels),
      annotations: merged(parent.metadata.annotations, reply.annotations),
    });
    const changed = reply.finalized ? this.#withoutFinalizer(annotated) : annotated;
    if ((isStatusChanged || !sameJson(changed, parent)) && !(await write(changed))) return;
    const mark = { [DECORATOR_MARK]: this.object.metadata.name };
    const desired = (reply.attachments ?? []).map((child) =>
      withMetadata(child, { annotations: merged(child.metadata.annotations, mark) }),
    );
    const failures = await this.#manage(parent, children, desired);
    if (failures.length > 0) throw new Error(failures.join('; '));
  }

  /** One failure does not stop the other writes. */
  async #manage(parent, observed, desired) {
    const { deletionTimestamp, finalizers = [] } = parent.metadata;
    const isCollecting = finalizers.includes('foregroundDeletion') || finalizers.includes('orphan');
    if (deletionTimestamp && (isCollecting || !finalizers.includes(this.finalizer))) return [];
    const failures = [];
    for (const { verb, object } of planWrites(parent, observed, desired, this.onDelete)) {
      const sent =
        verb === 'delete'
          ? this.api.delete(object, { preconditions: { uid: object.metadata.uid } })
          : this.api[verb](object);
      await sent.catch(ignore(404, 409)).catch((error) => failures.push(error.message));
    }
    return failures;
  }
}

/** Metacontroller asks again only when the generation changes. */
function rulesKey({ metadata }) {
  return `${metadata.uid} ${metadata.generation}`;
}

function merged(current, changes) {
  const entries = Object.entries({ ...current, ...changes }).filter(([, value]) => value !== null);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function wireMap(groups) {
  const map = {};
  for (const { view, objects } of groups) {
    const byName = (map[`${view.kind}.${view.apiVersion}`] ??= {});
    for (const object of objects)
      byName[[object.metadata.namespace, object.metadata.name].filter(Boolean).join('/')] = object;
  }
  return map;
}
