"""What jupyter_kernel_test leaves out, through Jupyter's own client."""

import signal
import subprocess
import sys
import unittest

import zmq
from jupyter_client.manager import KernelManager
from jupyter_client.session import Session
from jupyter_kernel_test.msgspec_v5 import validate_message

from installation import TIMEOUT, new_folder


class KernelCase(unittest.TestCase):
    def setUp(self):
        self.folder = new_folder()
        self.manager = self.make_manager()
        self.manager.start_kernel(cwd=str(self.folder))
        self.addCleanup(self.manager.shutdown_kernel, now=True)
        self.client = self.manager.client()
        self.client.start_channels()
        self.addCleanup(self.client.stop_channels)
        self.client.wait_for_ready(timeout=TIMEOUT)

    def make_manager(self):
        return KernelManager(kernel_name="halfstep")

    def reply(self, request):
        while True:
            message = self.client.get_shell_msg(timeout=TIMEOUT)
            if message["parent_header"]["msg_id"] == request:
                return message["content"]

    def outputs(self, request, until="status"):
        """The request's broadcasts as (type, content), up to "idle" or the first of type `until`."""
        found = []
        while True:
            message = self.client.get_iopub_msg(timeout=TIMEOUT)
            kind, content = message["msg_type"], message["content"]
            if message["parent_header"].get("msg_id") != request:
                continue
            if kind != "comm_close":
                validate_message(message)
            if kind != "status":
                found.append((kind, content))
            if content.get("execution_state") == "idle" or kind == until != "status":
                return found

    def execute(self, code, **options):
        request = self.client.execute(code, **options)
        return self.reply(request), self.outputs(request)

    def result(self, code):
        return dict(self.execute(code)[1])["execute_result"]["data"]["text/plain"]

    def start(self, code):
        """Starts a cell that prints when it is under way, and waits for that."""
        request = self.client.execute(code)
        self.outputs(request, until="stream")
        return request

    def connect(self, kind, port):
        socket = zmq.Context.instance().socket(kind)
        socket.setsockopt(zmq.RCVTIMEO, TIMEOUT * 1000)
        self.addCleanup(socket.close, linger=0)
        socket.connect(f"tcp://{self.manager.ip}:{port}")
        return socket


class Execution(KernelCase):
    def test_only_stored_requests_are_counted(self):
        self.execute("function fail() { throw new Error('no') }")
        reply, outputs = self.execute("const a = 2; console.log(a); a", silent=True)
        self.assertEqual((reply["execution_count"], outputs), (1, []))
        reply, outputs = self.execute(
            "a", store_history=False, user_expressions={"b": "a + 1", "c": "c"}
        )
        self.assertEqual([content["execution_count"] for _, content in outputs], [1, 1])
        self.assertEqual(reply["user_expressions"]["b"]["data"], {"text/plain": "3"})
        self.assertEqual(reply["user_expressions"]["c"]["ename"], "ReferenceError")

        reply, _ = self.execute("\nfail()")
        self.assertEqual((reply["execution_count"], reply["ename"]), (2, "Error"))
        self.assertRegex("".join(reply["traceback"]), r"cell-1\.ts:1.*cell-2\.ts:2")
        history = self.reply(self.client.history(hist_access_type="tail", n=9))["history"]
        self.assertEqual([line for _, line, _ in history], [1, 2])

    def test_a_failure_aborts_the_queue_unless_told_not_to(self):
        # It fails at an interrupt, when the others are certain to have been sent.
        for stop_on_error, status in [(True, "aborted"), (False, "ok")]:
            first = self.client.execute("console.log(); for (;;);", stop_on_error=stop_on_error)
            rest = [self.client.execute("1"), self.client.comm_info(), self.client.execute("2")]
            self.outputs(first, until="stream")
            self.manager.interrupt_kernel()
            replies = [self.reply(request) for request in [first, *rest]]
            self.assertEqual([reply["status"] for reply in replies], ["error", status, "ok", status])
            counted = replies[3]["execution_count"] - replies[0]["execution_count"]
            self.assertEqual(counted, 0 if stop_on_error else 2)
            self.assertEqual(self.result("3"), "3")

    def test_a_live_figure_is_one_picture_that_is_updated(self):
        _, outputs = self.execute(
            "const p = viz.plot(); for (const x of [1, 2, 3]) p.add('y', x, x)"
        )
        kinds, contents = zip(*outputs[1:])
        self.assertEqual((kinds[0], set(kinds[1:])), ("display_data", {"update_display_data"}))
        self.assertEqual(len({each["transient"]["display_id"] for each in contents}), 1)
        self.assertTrue(all(each["data"]["image/svg+xml"].startswith("<svg") for each in contents))
        self.assertIn("3 points", contents[-1]["data"]["text/plain"])

    def test_a_tensor_is_a_picture_and_a_scalar_is_text(self):
        results = [
            dict(self.execute(f"tf.ones({shape})")[1])["execute_result"] for shape in ("[2]", "[]")
        ]
        self.assertEqual(["image/svg+xml" in each["data"] for each in results], [True, False])

    def test_controls_give_their_defaults_and_files_are_the_folders(self):
        (self.folder / "a.txt").write_text("text")
        code = "[ui.slider('a', { value: 0.25 }), await files.text('a.txt')]"
        self.assertEqual(self.result(code), "[ 0.25, 'text' ]")

    def test_a_crash_is_the_cells_error_and_the_count_goes_on(self):
        self.assertEqual(self.execute("process.exit(3)")[0]["ename"], "KernelCrash")
        reply, _ = self.execute("1")
        self.assertEqual((reply["status"], reply["execution_count"]), ("ok", 2))

    def test_cursors_count_code_points_and_help_comes_from_the_types(self):
        self.execute("const 𝐚𝐛 = tf.ones([2])")
        code = "'😀'; 𝐚𝐛.matm + 1"
        reply = self.reply(self.client.complete(code, 12))
        self.assertEqual(
            [reply[key] for key in ("matches", "cursor_start", "cursor_end")], [["matmul"], 8, 12]
        )
        for code, words in [
            ("𝐚𝐛", "shape [2]"),
            ("𝐚𝐛.matmul", "Tensor.matmul("),
            ("tf.matmul(𝐚𝐛, ", "accumulate"),
            ("new tf.train.AdamOptimizer(", "epsilon"),
            ("viz.bits", "mantissa"),
        ]:
            self.assertIn(words, self.reply(self.client.inspect(code))["data"]["text/plain"])


class Control(KernelCase):
    def test_an_interrupt_keeps_the_variables_as_a_message_and_as_a_signal(self):
        by_signal = lambda: self.manager.signal_kernel(signal.SIGINT)
        for interrupt in [self.manager.interrupt_kernel, by_signal, by_signal]:
            self.execute("let kept = 1")
            request = self.start("kept++; console.log(); for (;;);")
            interrupt()
            self.assertEqual(self.reply(request)["ename"], "KeyboardInterrupt")
            self.assertEqual([kind for kind, _ in self.outputs(request)], ["error"])
            self.assertEqual(self.result("kept"), "2")

    def test_a_stuck_cell_leaves_the_heartbeat_the_control_channel_and_restart_working(self):
        self.execute("const lost = 1")
        request = self.start("eval('console.log(); for (;;);')")
        heart = self.connect(zmq.REQ, self.manager.hb_port)
        heart.send(b"ping")
        self.assertEqual(heart.recv(), b"ping")
        self.manager.interrupt_kernel()
        self.assertIn("Restart the kernel", self.outputs(request, until="stream")[-1][1]["text"])

        process = self.manager.provisioner.process
        self.client.shutdown(restart=True)
        reply = self.client.get_control_msg(timeout=TIMEOUT)
        self.assertEqual(reply["content"], {"status": "ok", "restart": True})
        self.assertEqual(process.wait(TIMEOUT), 0)
        self.manager.restart_kernel(now=True)
        self.client.wait_for_ready(timeout=TIMEOUT)
        self.assertEqual(self.result("typeof lost"), "'undefined'")

    def test_forged_repeated_and_malformed_messages_are_ignored(self):
        self.execute("let runs = 0")
        shell = self.connect(zmq.DEALER, self.manager.shell_port)
        ours = Session(key=self.manager.session.key)

        def frames(session, kind="execute_request", **content):
            return session.serialize(session.msg(kind, content))

        good = frames(ours, code="++runs")
        for message in [
            frames(Session(key=b"another"), code="runs = 100"),
            frames(Session(key=b""), code="runs = 100"),
            [*good[:-1], b'{"code": "runs = 100"}'],
            [b"nonsense"],
            frames(ours, "unheard_of_request"),
            good,
            good,
            frames(ours),
        ]:
            shell.send_multipart(message)
        statuses = [ours.recv(shell, mode=0)[1]["content"]["status"] for _ in range(2)]
        self.assertEqual((statuses, self.result("runs")), (["ok", "error"], "1"))

    def test_there_are_no_comms(self):
        self.assertEqual(self.reply(self.client.comm_info()), {"status": "ok", "comms": {}})
        opening = self.client.session.msg(
            "comm_open", {"comm_id": "c", "target_name": "t", "data": {}}
        )
        self.client.shell_channel.send(opening)
        closing = ("comm_close", {"comm_id": "c", "data": {}})
        self.assertEqual(self.outputs(opening["header"]["msg_id"]), [closing])


class OtherConnections(KernelCase):
    def make_manager(self):
        session = Session(signature_scheme="hmac-sha512")
        address = str(self.folder / "k")
        return KernelManager(kernel_name="halfstep", transport="ipc", ip=address, session=session)

    def test_ipc_with_another_signature_scheme(self):
        self.assertEqual(self.result("6 * 7"), "42")


class Unsigned(KernelCase):
    def make_manager(self):
        return KernelManager(kernel_name="halfstep", session=Session(key=b""))

    def test_an_empty_key_turns_signing_off(self):
        self.assertEqual(self.result("6 * 7"), "42")


class Lifetime(unittest.TestCase):
    def test_the_kernel_ends_when_jupyter_is_killed(self):
        jupyter = """
import os, jupyter_client
manager, client = jupyter_client.manager.start_new_kernel(kernel_name="halfstep")
print(client.execute("1", reply=True)["content"]["status"], flush=True)
os._exit(0)
"""
        # The pipe stays open for as long as the kernel or its helper process lives.
        done = subprocess.run(
            [sys.executable, "-c", jupyter], stdout=subprocess.PIPE, timeout=TIMEOUT
        )
        self.assertEqual(done.stdout, b"ok\n")
