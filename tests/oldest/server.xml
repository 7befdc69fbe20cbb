<clickhouse>
    <!-- For the reason given in src/engine/server.xml. -->
    <background_pool_size>16</background_pool_size>
    <background_schedule_pool_size>16</background_schedule_pool_size>
    <background_message_broker_schedule_pool_size>16</background_message_broker_schedule_pool_size>

    <!-- Every session is that of "default". A dictionary logs in as the tests' user. -->
    <users_config>server.xml</users_config>
    <profiles><default><implicit_select>0</implicit_select></default></profiles>
    <quotas><default/></quotas>
    <users>
        <default><password></password></default>
        <stb><password>the-oldest-password</password></stb>
    </users>
</clickhouse>
