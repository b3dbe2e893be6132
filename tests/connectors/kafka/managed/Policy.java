import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Refuses settings as Confluent Cloud or MSK Serverless does, by the start of a topic's name. */
public class Policy implements CreateTopicPolicy {
    private static final Set<String> SERVERLESS =
            Set.of("cleanup.policy", "max.message.bytes", "retention.bytes", "retention.ms");

    public void validate(RequestMetadata request) {
        Map<String, String> given = request.configs();
        long segment = Long.parseLong(given.getOrDefault("segment.bytes", "104857600"));
        if (request.topic().startsWith("cloud") && segment < 50 << 20) {
            throw new PolicyViolationException("segment.bytes must be at least 52428800");
        }
        if (request.topic().startsWith("serverless") && !SERVERLESS.containsAll(given.keySet())) {
            throw new PolicyViolationException("only " + SERVERLESS + " can be set");
        }
    }

    public void configure(Map<String, ?> settings) {}

    public void close() {}
}
