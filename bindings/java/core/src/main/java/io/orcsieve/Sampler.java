package io.orcsieve;

/**
 * Counts the keys of the rows that one task reads: exactly while they are few, and then as a
 * weighted sample of bounded size that keeps the hot keys.
 *
 * <pre>{@code
 * RowBuffer keys = new RowBuffer(Type.parseSchema("event string"));
 * keys.setString(0, "CLICK").setWeight(300).endRow();
 * keys.setString(0, "LOGIN").setWeight(100).endRow();
 * Summary summary;
 * try (Sampler sampler = new Sampler(keys.schema(), SamplerOptions.partitionBy("event"))) {
 *   sampler.update(keys);
 *   summary = sampler.finish();
 * }
 * Plan plan = Plan.build(summary, PlanOptions.tasks(4));
 * System.out.println(Arrays.toString(plan.taskWeights())); // Prints [100, 100, 100, 100]
 * try (Router router = new Router(plan, 0)) {
 *   System.out.println(router.route(keys)[1]); // Prints 3
 * }
 * }</pre>
 */
public final class Sampler implements AutoCloseable {
  final Handle handle;

  /** Fails if a key column is not in {@code schema}, or is of a nested type. */
  public Sampler(Type schema, SamplerOptions options) {
    OrcSieve.load();
    byte[] message = options.write(schema.writeSchema(new Wire())).toBytes();
    handle = new Handle(this, "sampler", Native.samplerCreate(message));
  }

  /**
   * Counts {@code rows}, whose key columns are found by name, by their weights if they have any.
   */
  public void update(Rows rows) {
    rows.lend(
        handle,
        (sampler, parts) -> {
          Native.samplerUpdate(sampler, parts);
          return null;
        });
  }

  /** The summary of all the rows given. The sampler takes no more. */
  public Summary finish() {
    return new Summary(handle.call(sampler -> Native.samplerFinish(sampler, -1)));
  }

  /**
   * The summary of a task whose true weight is {@code weight}, shared among the keys as the rows
   * given share theirs. Use it when those rows are a sample.
   */
  public Summary finishScaled(long weight) {
    if (weight < 0) {
      throw OrcSieveException.invalid("a weight cannot be negative");
    }
    return new Summary(handle.call(sampler -> Native.samplerFinish(sampler, weight)));
  }

  @Override
  public void close() {
    handle.close();
  }
}
