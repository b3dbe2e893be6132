import javax.security.auth.callback.Callback;
import javax.security.auth.callback.UnsupportedCallbackException;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerExtensionsValidatorCallback;
import org.apache.kafka.common.security.oauthbearer.internals.unsecured.OAuthBearerUnsecuredValidatorCallbackHandler;

/** Takes a token only with the extension that names this cluster, as Confluent Cloud does. */
public class Login extends OAuthBearerUnsecuredValidatorCallbackHandler {
    public void handle(Callback[] callbacks) throws UnsupportedCallbackException {
        super.handle(callbacks);
        if (callbacks[0] instanceof OAuthBearerExtensionsValidatorCallback given
                && !"lkc-1".equals(given.inputExtensions().map().get("logicalCluster"))) {
            given.error("logicalCluster", "is not this one");
        }
    }
}
