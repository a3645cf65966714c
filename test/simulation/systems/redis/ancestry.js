// history.sh, function for function. An ancestor is `{ id, end, isOpen }`.
import { lookAt } from './peers.js';

export const findAncestor = (ancestors, id) => ancestors.find((ancestor) => ancestor.id === id);
const roleOf = ({ isMaster }) => (isMaster ? 'master' : 'slave');

export function reaches({ at, atOffset, ancestors }, id, offset) {
  return (id === at ? atOffset : findAncestor(ancestors, id)?.end) >= offset;
}

function recallLog(agent, stored) {
  agent.fromLog = { earlier: 0, role: stored ? 'slave' : 'unknown' };
  if (stored) agent.at = stored.at;
  if (stored?.log) Object.assign(agent, { at: stored.log.id, atOffset: stored.log.offset, fromLog: stored.log });
}

export function recallHistory(server) {
  const { agent, id, offset, disk } = server;
  const stored = disk.history;
  Object.assign(agent, { at: id, atOffset: offset, seenId: id, log: server.isFromLog ? stored?.log : undefined });
  if (server.isFromLog && !server.isMaster && server.follows === undefined) {
    recallLog(agent, stored);
  }
  const index = stored?.ancestors.findIndex((ancestor) => ancestor.id === agent.at) ?? -1;
  if (stored?.at === agent.at) agent.ancestors = stored.ancestors;
  else if (index >= 0) agent.ancestors = stored.ancestors.slice(index + 1);
  agent.reportedAt = { id: agent.at, offset: agent.atOffset };
}

export function trackHistory(server) {
  const { agent, id, offset, previousId, fork, isMaster } = server;
  const hasResumed = !isMaster && id !== agent.seenId && previousId === agent.at;
  if (id !== agent.seenId) {
    const isOpen = !isMaster || agent.wasRunning || agent.fromLog !== undefined;
    if (!isMaster) agent.left.push({ id: agent.at, offset: agent.atOffset, role: agent.fromLog?.role });
    const last = { id: agent.at, end: previousId === agent.at ? fork : agent.atOffset, isOpen };
    const between =
      fork !== undefined && previousId !== agent.seenId ? [{ id: previousId, end: fork, isOpen: true }] : [];
    agent.ancestors = [...between, last, ...agent.ancestors];
    Object.assign(agent, { at: id, seenId: id, fromLog: undefined, reportedAt: { id, offset }, sourceRun: undefined });
    Object.assign(agent, { offsets: [0, 0, 0], goal: undefined });
    if (agent.joined?.id === id) takeAncestors(server, agent.joined.ancestors);
  }
  if (agent.fromLog === undefined) agent.atOffset = offset;
  if (hasResumed) storeHistory(server);
}

export function copyHistory(world, server) {
  const { agent, id } = server;
  const peer = lookAt(world, server, server.follows);
  if (peer?.id !== id || (peer.report?.at.id ?? id) !== id) return;
  agent.sourceRun = peer.runId;
  if (peer.report !== undefined) takeAncestors(server, peer.report.ancestors);
}

function takeAncestors({ agent, id }, ancestors) {
  for (const former of agent.left.splice(0)) {
    const fork =
      findAncestor(ancestors, former.id) ??
      findAncestor(agent.ancestors, id) ??
      findAncestor(agent.ancestors, ancestors[0]?.id);
    if (fork && (former.offset > fork.end || ['master', 'failed'].includes(former.role)))
      agent.discarded = `${fork.id}:${fork.end}:${former.offset}`;
  }
  agent.ancestors = ancestors;
}

export function isSucceededBy({ agent, isMaster, data }, peer) {
  if (!peer.isMaster || peer.report?.at.id !== peer.id) return false;
  if (!isMaster && (peer.id === agent.at || data.keys === 0)) return true;
  const fork = findAncestor(peer.report.ancestors, agent.at);
  return fork !== undefined && (fork.isOpen || agent.atOffset <= fork.end);
}

export function storeHistory(server) {
  const { agent, disk } = server;
  const { at, atOffset, ancestors, offsets } = agent;
  if (!server.hasLog) {
    if (agent.log) disk.isLogTurnedOff = true;
    agent.log = undefined;
  } else if (server.isLogFailing) {
    agent.log &&= { ...agent.log, role: 'failed' };
  } else {
    agent.log = { id: at, offset: atOffset, earlier: offsets[2], role: roleOf(server) };
  }
  agent.offsets = [atOffset, offsets[0], offsets[1]];
  // It is written in place, so a full volume stops only the first write.
  if (disk.history !== undefined || !disk.isFull) disk.history = { at, ancestors, log: agent.log };
}
