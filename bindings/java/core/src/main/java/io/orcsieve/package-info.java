/**
 * A predicate-first ORC reader, an ORC writer, and a sampler and weighted range partitioner.
 *
 * <p>To read, open an {@link io.orcsieve.OrcFile} or a {@link io.orcsieve.Table} and scan it. To
 * write a file, use an {@link io.orcsieve.OrcWriter}. To balance a write, give each task's rows to
 * a {@link io.orcsieve.Sampler}, build a {@link io.orcsieve.Plan} from the merged summaries, and
 * ask a {@link io.orcsieve.Router} for each row's task.
 *
 * <p>Objects that are {@code AutoCloseable} hold native memory. They may move between threads, one
 * call at a time. {@code close} is safe from any thread and more than once, and any other use after
 * it throws {@link java.lang.IllegalStateException}. Options, predicates, types, file tasks,
 * summaries and plans are immutable and {@code Serializable}.
 *
 * <p>In the examples, {@code flows.orc} is the checkout's {@code tests/data/flows-sample.orc}.
 */
package io.orcsieve;
