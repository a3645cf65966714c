// Preloaded into a service: on a signal, it prints how much memory outlives a full collection.
process.on('SIGUSR2', () => {
  globalThis.gc();
  console.log(`heap ${process.memoryUsage().heapUsed}`);
});
